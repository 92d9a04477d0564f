"""A Sphinx extension that puts the chapters' theorems, proofs, notes and exercises in boxes.

The chapters write these in plain Markdown, because JupyterLab shows a MyST directive as raw text.
Here they become directives as Sphinx reads them. The contributing page lists the forms.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import nbformat
from sphinx.application import Sphinx

_STATEMENT = re.compile(
    r"^<blockquote>\n\n\*\*(?P<kind>\w+)(?: \((?P<title>[^\n]+?)\))?\.\*\*\s+(?P<body>.*?)"
    r"\n\n</blockquote>$",
    re.MULTILINE | re.DOTALL,
)
_PROOF = re.compile(r"^\*\*Proof\.\*\*\s+(.*?∎)$", re.MULTILINE | re.DOTALL)
_EXERCISE = re.compile(r"### Exercise (\d+)\n\n(.*)", re.DOTALL)
_SOLUTION, _END_OF_SOLUTION = "#### Solution", ":::{solution-end}\n:::"
_LEFT_OVER = re.compile(r"^(</?blockquote>|\*\*Proof\b|#+ (Exercise|Solution)\b).*", re.MULTILINE)


def _box_statements(text: str, labels: Iterator[str]) -> str:
    def directive(match: re.Match[str]) -> str:
        kind, title, body = match["kind"].lower(), match["title"] or "", match["body"]
        if kind == "note":
            return f":::{{note}}\n{body}\n:::"
        return f":::{{prf:{kind}}} {title}\n:label: {next(labels)}\n:nonumber:\n\n{body}\n:::"

    return _PROOF.sub(r":::{prf:proof}\n\1\n:::", _STATEMENT.sub(directive, text))


def add_boxes(notebook: nbformat.NotebookNode, chapter: str) -> None:
    """Rewrite the Markdown cells. A solution runs on to the next exercise, or to the end."""
    labels = (f"{chapter}-statement-{number}" for number in itertools.count(1))
    exercise, closing = "", ""
    for cell in notebook.cells:
        if cell.cell_type != "markdown":
            continue
        text = cell.source.strip()
        if match := _EXERCISE.fullmatch(text):
            exercise = f"{chapter}-exercise-{match[1]}"
            text = f"{closing}\n\n:::{{exercise}}\n:label: {exercise}\n\n{match[2]}\n:::"
            closing = ""
        elif text == _SOLUTION:
            text = f":::{{solution-start}} {exercise}\n:class: dropdown\n:::"
            closing = _END_OF_SOLUTION
        cell.source = _box_statements(text, labels)
        if stray := _LEFT_OVER.search(cell.source):
            raise ValueError(
                f"{chapter}: cannot make a box of {stray[0]!r}. "
                "See the forms in book/reference/contributing.md."
            )
    if closing:
        notebook.cells.append(nbformat.v4.new_markdown_cell(closing))


def _read(app: Sphinx, page: str, source: list[str]) -> None:
    if str(app.env.doc2path(page)).endswith(".ipynb"):
        notebook = nbformat.reads(source[0], as_version=4)
        add_boxes(notebook, PurePosixPath(page).name.replace("_", "-"))
        source[0] = nbformat.writes(notebook)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", _read)
    return {"parallel_read_safe": True}
