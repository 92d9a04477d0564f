"""Saving and loading: one .npz file with a JSON header, and no pickle.

The header describes a tree of objects by their attributes, with arrays as separate entries. So
the attribute names of the classes below are part of the format: renaming one needs a new format
version and a migration in ``load``.
"""

import hashlib
import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from . import _frames, _kernel_base, _landmarks, _moments, _scaling, _zipf, kernels, nystrom, ridge
from ._atomic import replacing
from .subspace import KernelSubspace
from .support import SupportEstimator

_FORMAT, _VERSION = "subspacelib", 1

_CLASSES: dict[str, type] = {
    "KernelSubspace": KernelSubspace,
    "RidgeSubspace": ridge.RidgeSubspace,
    "NystromSubspace": nystrom.NystromSubspace,
    "SupportEstimator": SupportEstimator,
    "Abel": kernels.Abel,
    "Laplacian": kernels.Laplacian,
    "Gaussian": kernels.Gaussian,
    "Linear": kernels.Linear,
    "Polynomial": kernels.Polynomial,
    "Precomputed": kernels.Precomputed,
    "Equality": _zipf.Equality,
    "Scaled": _kernel_base.Scaled,
    "Sum": _kernel_base.Sum,
    "Product": _kernel_base.Product,
    "KernelFrame": _frames.KernelFrame,
    "LinearFrame": _frames.LinearFrame,
    "GramFilter": ridge._GramFilter,
    "CovarianceFilter": ridge._CovarianceFilter,
    "Stream": nystrom._Stream,
    "Span": _landmarks.Span,
    "Moments": _moments.Moments,
    "Standardizer": _scaling.Standardizer,
}
_NAMES = {cls: name for name, cls in _CLASSES.items()}
_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator or a built-in kernel to one file. A failed save leaves the old file whole.

    The file holds training rows. See :doc:`/book/reference/limits` for the format.

    Parameters
    ----------
    estimator : any estimator or kernel of this library, fitted or not
    path : str or path
        Used as it is; ``.npz`` is the usual ending.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sl.save(sl.Abel(gamma=2.0), pathlib.Path(folder, "kernel.npz"))
    ...     sl.load(pathlib.Path(folder, "kernel.npz"))
    Abel(gamma=2.0)
    """
    if type(estimator) not in _NAMES:
        raise _unsupported(estimator)
    arrays: dict[str, np.ndarray] = {}
    model = _encode(estimator, arrays)
    header = {
        "format": _FORMAT,
        "version": _VERSION,
        "sha256": _digest(model, arrays),
        "model": model,
    }
    with replacing(path) as file:
        np.savez(file, header=np.array(json.dumps(header)), **arrays)  # type: ignore[arg-type]


def load(path: str | os.PathLike[str]) -> Any:
    """Read what :func:`save` wrote. No code in the file is run.

    See :doc:`/book/reference/limits` for the format.

    Parameters
    ----------
    path : str or path

    Raises
    ------
    ValueError
        If the file is cut short, altered, of a newer format or not a saved model; it says which.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> fitted = sl.KernelSubspace(1, kernel=sl.Linear()).fit([[0, 0], [2, 0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sl.save(fitted, pathlib.Path(folder, "pca.npz"))
    ...     sl.load(pathlib.Path(folder, "pca.npz")).residual([[5, 3]])
    array([3.])
    """
    not_ours = ValueError(f"{path} is not a model saved by subspacelib.")
    altered = ValueError(f"{path} has been altered or damaged since it was saved.")
    with open(os.path.expanduser(path), "rb") as file:
        start = file.read(4)
        if not b"PK\x03\x04".startswith(start):
            raise not_ours
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is cut short (truncated): the end of the file is missing.")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                if archive.zip.testzip():  # before NumPy parses anything
                    raise zipfile.BadZipFile("wrong checksum")
                header = _read_header(archive)
                ours = header.get("format") == _FORMAT
                readable = ours and header.get("version") == _VERSION
                arrays = {n: archive[n] for n in archive.files if readable and n != "header"}
        except _DAMAGE as error:
            raise altered from error

    if not ours:
        raise not_ours
    if isinstance(version := header.get("version"), int) and version > _VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this subspacelib reads up to "
            f"version {_VERSION}. Upgrade subspacelib."
        )
    try:
        if readable and header["sha256"] == _digest(header["model"], arrays):
            return _decode(header["model"], arrays)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise altered from error
    raise altered


# What zipfile and NumPy raise on a damaged archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def _read_header(archive: Any) -> dict[str, Any]:
    """The header, or an empty one if the archive is someone else's."""
    try:
        header = json.loads(str(archive["header"]))
    except (KeyError, json.JSONDecodeError):
        return {}
    return header if isinstance(header, dict) else {}


def _digest(model: Any, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(model, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
    return digest.hexdigest()


def _unsupported(value: Any) -> ValueError:
    return ValueError(
        f"Cannot save a {type(value).__name__}: a saved model holds only subspacelib's own "
        "estimators and built-in kernels. Use pickle or joblib for others."
    )


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if type(value) in _NAMES:
        return {"class": _NAMES[type(value)], "attributes": _encode(vars(value), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": _encode(value.bit_generator.state, arrays)}
    if isinstance(value, np.random.RandomState):
        return {"random_state": _encode(value.get_state(legacy=False), arrays)}
    if not hasattr(value, "__array__"):
        raise _unsupported(value)
    array = np.asarray(value)
    if array.dtype == object:  # feature names
        return {"objects": _encode(array.tolist(), arrays)}
    name = next((n for n, known in arrays.items() if known is array), f"array_{len(arrays)}")
    arrays[name] = array
    return {"array": name}


def _decode(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"dict": items}:
            return {key: _decode(item, arrays) for key, item in items.items()}
        case {"array": name}:
            return arrays[name]
        case {"objects": items}:
            return np.array(_decode(items, arrays), dtype=object)
        case {"class": name, "attributes": attributes}:
            instance: Any = object.__new__(_CLASSES[name])
            vars(instance).update(_decode(attributes, arrays))
            return instance
        case {"generator": encoded}:
            state = _decode(encoded, arrays)
            bits = _BIT_GENERATORS[state["bit_generator"]]()
            bits.state = state
            return np.random.Generator(bits)
        case {"random_state": encoded}:
            state = _decode(encoded, arrays)
            legacy = np.random.RandomState(_BIT_GENERATORS[state["bit_generator"]]())
            legacy.set_state(state)
            return legacy
    return node
