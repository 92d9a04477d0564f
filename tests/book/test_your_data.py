"""The chapter as a tool. One test runs papermill; the others run the report's cells in process."""

import io
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from markdown_it import MarkdownIt

import subspacelib as sl
from subspacelib.notebook import _display

CHAPTER = Path(__file__).parents[2] / "book" / "practice" / "your_data.ipynb"


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Runs the chapter up to its simulations, on tables given as text or as DataFrames."""
    monkeypatch.chdir(tmp_path)
    shown, labels = [], []
    monkeypatch.setattr(_display, "display", lambda data, **options: shown.append(data))

    def draw(fig, **options):
        fig.savefig(io.BytesIO(), format="raw", dpi=20)
        labels.extend(axis.label for ax in fig.axes for axis in (ax.xaxis, ax.yaxis))
        return ""

    monkeypatch.setattr(_display, "_encoded", draw)

    def run(**parameters):
        for name in parameters.keys() & {"train", "test"}:
            table, parameters[name] = parameters[name], f"{name}.csv"
            text = table if isinstance(table, str) else table.to_csv(index=False)
            Path(parameters[name]).write_bytes(text.encode())
        names = {}
        with matplotlib.rc_context():
            for cell in nbformat.read(CHAPTER, as_version=4).cells:
                if cell.source.startswith("## When the promise fails"):
                    break
                if cell.cell_type == "code":
                    exec(cell.source, names)
                if "parameters" in cell.metadata.get("tags", ()):
                    names.update(parameters)
        text = "\n\n".join(data.get("text/markdown", "") for data in shown)
        return SimpleNamespace(text=text, labels=labels)

    return run


def normal_rows(rng, n, names="abc"):
    return pd.DataFrame(rng.standard_normal((n, len(names))).round(4), columns=list(names))


def test_the_command_writes_what_the_library_computes(tmp_path, rng):
    old, new = normal_rows(rng, 99), normal_rows(rng, 30)
    new.loc[3, "a"], new.loc[7, "b"] = 9, np.nan
    old.to_csv(tmp_path / "normal.csv", sep=";", decimal=",", encoding="utf-16")
    new[["c", "b", "a"]].rename(columns=str.upper).to_excel(tmp_path / "new.xlsx", index=False)
    files = {"train": "normal.csv", "test": "new.xlsx", "output": "flagged.csv"}
    parameters = {**files, "columns": ["a", "b"], "false_alarm_rate": 0.1}
    executed = papermill.execute_notebook(CHAPTER, None, parameters, cwd=tmp_path)

    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.output_type == "stream"]
    written = pd.read_csv(tmp_path / "flagged.csv")
    assert list(written) == ["C", "B", "A", "residual", "p_value", "outside", "not_scored"]
    np.testing.assert_array_equal(written[["A", "B", "C"]], new)
    detector = sl.SupportEstimator(false_alarm_rate=0.1).fit(old[["a", "b"]])
    scored, rows = written.drop(7), new.drop(7)[["a", "b"]]
    np.testing.assert_allclose(scored["residual"], detector.residual(rows))
    np.testing.assert_allclose(scored["p_value"], detector.p_values(rows))
    assert scored["outside"].tolist() == (detector.predict(rows) < 0).tolist()
    assert written.loc[7].dropna().index.tolist() == ["C", "A", "not_scored"]
    assert written.at[7, "not_scored"] == "no number in b"


def test_the_training_file_is_not_overwritten(report, tmp_path):
    with pytest.raises(ValueError, match="would overwrite the input"):
        report(train="x\n1.5\n2.5\n", test="x\n3.5\n", output=str(tmp_path / "train.csv"))
    assert (tmp_path / "train.csv").read_text() == "x\n1.5\n2.5\n"


def test_the_example_finds_its_faults_and_writes_nothing(report, tmp_path):
    text = report().text
    assert "✓ Holds" in text and "✗" not in text
    assert "“sensor off” on line 150" in text
    assert f"**{199 * 20 / 401:.1f} false alarms**" in text
    assert not list(tmp_path.iterdir())


def test_a_broken_correlation_is_blamed_on_its_two_columns(report, rng):
    old = normal_rows(rng, 500, "abcde")
    old["d"] = old["b"] + 0.05 * old["d"]
    text = report(train=old, test="a,b,c,d,e\n1.8,1.5,0,-1.5,0\n", columns="a, b, c, d, e").text
    (row,) = [line for line in text.splitlines() if line.startswith("| 2 |")]
    assert sorted(row.split("**")[1::2]) == ["b", "d"]
    assert "†" not in row


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_the_blame_does_not_depend_on_units(report, rng, unit):
    old, new = normal_rows(rng, 60), pd.DataFrame({"a": [0], "b": [30.0], "c": [0]})
    text = report(train=old * [1, unit, 1], test=new * [1, unit, 1]).text
    (row,) = [line for line in text.splitlines() if line.startswith("| 2 |")]
    assert row.split("**")[1::2] == ["b"]


@pytest.mark.parametrize("n", [100, 5100])
def test_one_table_is_ranked_against_itself(report, rng, n):
    rows = normal_rows(rng, n)
    rows.loc[40, "c"] = 12
    text = report(train=rows, output="out.csv").text
    written = pd.read_csv("out.csv")
    assert written["outside"].sum() == n // 20
    assert written.at[40, "p_value"] == pytest.approx(1 / n)
    assert "**c** is 12 †" in text


@pytest.mark.parametrize(
    ("train", "test", "sentence"),
    [
        ("x\n1.5\n2.5\n4\n", "x\n90\n", "**Caution.** 3 rows cannot calibrate"),
        ("x,y\n1.5,2\n", None, "**0 of 1 row outside**"),
        ("x,y,z\n" + "1,2,3\n" * 30, "x,y,z\n1,2,4\n", "Constant in training: x, y, z."),
        ("x\n" + "".join(f"{i}.5\n" for i in range(20)) * 2, "x\n90\n", "have an exact twin"),
        ("x\n1.5\n2.5\n", "x\n1.5\n2.5\n", "100% of the new rows are exact copies"),
    ],
    ids=["few rows", "one row", "constant", "twins", "same table"],
)
def test_thin_data_gets_a_sentence(report, train, test, sentence):
    assert sentence in report(train=train, **({"test": test} if test else {})).text


def test_names_stay_text(report, rng):
    names = ["<b>", r"$\x$", "a|b", "=1+1", "*温度*"]
    old, new = normal_rows(rng, 40, names), normal_rows(rng, 2, names)
    new.iloc[0, 1] = new.iloc[1, 4] = -30
    result = report(train=old, test=new, output="out.csv")
    html = MarkdownIt().enable("table").render(result.text)
    dollar, backslash = "<span>$</span>", "<span>\\</span>"
    for name in ("&lt;b&gt;", f"{dollar}{backslash}x{dollar}", "a|b", "=1+1", "*温度*"):
        assert f"<td>{name}</td>" in html
    assert {text.get_parse_math() for text in result.labels if text.get_text() == names[1]} == {
        False
    }
    written = pd.read_csv("out.csv")
    assert list(written)[:5] == ["<b>", r"$\x$", "a|b", "'=1+1", "*温度*"]
    np.testing.assert_array_equal(written.iloc[:, :5], new)


def test_a_test_file_needs_a_training_file(report):
    with pytest.raises(ValueError, match="needs train too"):
        report(test="x\n1.5\n")
