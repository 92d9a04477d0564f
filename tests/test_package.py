"""The public names, their documentation, and the direction of imports."""

import ast
import doctest
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import subspacelib as sl

ROOT = Path(__file__).parents[1]
MODULES = [sl, sl.theory, sl.models, sl.shapes, sl.plot, sl.notebook, sl.tables]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
MEMBERS = {
    function.__qualname__: member
    for cls in filter(inspect.isclass, PUBLIC.values())
    for name, member in inspect.getmembers(cls)
    if inspect.isfunction(function := getattr(member, "fget", member))
    and function.__module__.startswith("subspacelib")
    and (not name.startswith("_") or name == "__call__")
}
LAYERS = [
    "_jit _atomic _checks _blocks _lapack _moments _rows _dask _inputs",
    "_kernel_base kernels _lanczos _eigen _weighted_gram spectral _spectra theory",
    "_frames _base subspace ridge _landmarks nystrom distance",
    "_scaling _trimming support _interval _zipf models shapes _storage",
    "plot notebook tables __init__",
]


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_links_to_the_book(name):
    pages = re.findall(r":doc:`/(book/[\w/]+)`", inspect.getdoc(PUBLIC[name]))
    assert pages and all(list(ROOT.glob(f"{page}.*")) for page in pages)


@pytest.mark.parametrize("name", PUBLIC | MEMBERS)
def test_docstring_example_runs(name):
    text = inspect.getdoc((PUBLIC | MEMBERS)[name])
    test = doctest.DocTestParser().get_doctest(text, {"sl": sl, "np": np}, name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert results.attempted and not results.failed


def test_imports_go_one_way_and_take_no_private_name():
    order = " ".join(LAYERS).split()
    package = ROOT / "subspacelib"
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and node.module:
                assert not any(alias.name.startswith("_") for alias in node.names), path
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                targets = [node.module] if node.module else [alias.name for alias in node.names]
                for target in targets:
                    assert order.index(target.split(".")[0]) < order.index(parts[0]), path


def test_readme_example_prints_what_it_says(capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    exec(code, {})
    promised = re.findall(r"^print\(.*  # (.*)$", code, re.MULTILINE)
    assert promised and capsys.readouterr().out.splitlines() == promised


@pytest.mark.parametrize(("module", "needed"), [("notebook", "IPython"), ("tables", "pandas")])
def test_a_missing_extra_is_named(module, needed):
    code = f"import sys; sys.modules[{needed!r}] = None; import subspacelib as sl; sl.{module}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"subspacelib.{module} needs {needed}" in result.stderr
    assert 'pip install ".[book]"' in result.stderr


def test_version_and_type_marker():
    assert importlib.metadata.version("subspacelib") == sl.__version__
    assert (Path(sl.__file__).parent / "py.typed").exists()
