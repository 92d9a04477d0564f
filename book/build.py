"""Execute each chapter that has changed with papermill, then render the site.

python book/build.py
"""

import copy
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import nbformat
import papermill
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn, JupyterCacheAbstract
from traitlets.config import Config

from subspacelib.notebook import read_results

ROOT = Path(__file__).resolve().parents[1]
_NUMERICAL_PACKAGES = ("matplotlib", "numba", "numpy", "scikit-learn", "scipy")


def chapters(root: Path) -> list[Path]:
    found = (root / "book").rglob("*.ipynb")
    return sorted(path for path in found if ".ipynb_checkpoints" not in path.parts)


def library_fingerprint(root: Path) -> str:
    """Changes with the library or what it computes with, which the cache would not notice."""
    digest = hashlib.sha256(repr([metadata.version(p) for p in _NUMERICAL_PACKAGES]).encode())
    for path in sorted((root / "subspacelib").rglob("*")):
        if path.suffix in (".py", ".mplstyle"):
            digest.update(path.relative_to(root).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def execute(path: Path, root: Path, cache: JupyterCacheAbstract) -> list[str]:
    """Run one chapter and return its problems. Only a run without any enters the cache."""
    source = nbformat.read(path, as_version=4)
    result = root / "_build" / "executed" / path.relative_to(root / "book")
    result.parent.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    try:
        with tempfile.TemporaryDirectory() as folder:
            # Private sockets where the system has them, in place of unencrypted local ports.
            sockets = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
            executed = papermill.execute_notebook(
                path,
                result,
                cwd=result.parent,
                progress_bar=sys.stderr.isatty(),
                config=Config({"KernelManager": sockets}),
            )
    except papermill.PapermillExecutionError as error:
        return [f"{error.ename}: {error.evalue} (see {result.relative_to(root)})"]
    if false := [claim for claim in read_results(result)["claims"] if not claim["holds"]]:
        return [f"false claim: {c['statement']} Measured: {c['measured']}" for c in false]

    # The cache matches on metadata too, and papermill has added its own.
    for cell, original in zip(executed.cells, source.cells, strict=True):
        cell.metadata = copy.deepcopy(original.metadata)
    executed.metadata = nbformat.from_dict({**executed.metadata, **source.metadata})
    bundle = CacheBundleIn(
        executed, str(path), data={"execution_seconds": time.perf_counter() - started}
    )
    cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
    return []


def is_cached(path: Path, cache: JupyterCacheAbstract) -> bool:
    try:
        cache.match_cache_file(str(path))
    except KeyError:
        return False
    return True


def execute_changed(root: Path) -> list[Path]:
    """Bring the cache up to date, and return the chapters that had to run."""
    cache = get_cache(root / "_build" / ".jupyter_cache")
    stamp, fingerprint = root / "_build" / "library.sha256", library_fingerprint(root)
    if not stamp.exists() or stamp.read_text() != fingerprint:
        for record in cache.list_cache_records():
            cache.remove_cache(record.pk)
        stamp.write_text(fingerprint)

    stale = [path for path in chapters(root) if not is_cached(path, cache)]
    print(f"{len(stale)} of {len(chapters(root))} chapters need to run.", flush=True)
    problems = []
    for position, path in enumerate(stale, start=1):
        name, started = path.relative_to(root).as_posix(), time.perf_counter()
        print(f"[{position}/{len(stale)}] {name}", flush=True)
        problems += [f"{name}: {problem}" for problem in execute(path, root, cache)]
        print(f"    {time.perf_counter() - started:.0f} s", flush=True)
    if problems:
        raise SystemExit("\n".join(["The book does not build.", *problems]))
    return stale


def render(root: Path) -> int:
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
    options = ["build", ".", "-W", "-n", "--keep-going", "--all", "-q"]
    return subprocess.call([*command, *options], cwd=root)


if __name__ == "__main__":
    execute_changed(ROOT)
    sys.exit(render(ROOT))
