"""The eigenproblem of kernel PCA, for distinct rows that each carry a share of the sample."""

from typing import Any

import numpy as np

from ._blocks import Workers, slices, workers
from ._checks import check_memory
from ._eigen import solve_dense
from ._kernel_base import BAND, adapt
from ._lanczos import Eigenpairs, is_moderate, is_worthwhile, lanczos, symmetric_product


def check_gram_memory(n: int, k: int) -> None:
    check_memory(n, n, copies=0.5 + 10 * k / n if is_worthwhile(n, k) else 5)


def weighted_gram_eigenpairs(
    kernel: Any, X: np.ndarray, shares: np.ndarray, k: int, center: bool
) -> tuple[Eigenpairs, np.ndarray]:
    """The top eigenpairs of HDKDH, and the means K @ shares, which are 0 if not centred.

    D = diag(√shares), and H projects out √shares if centred. The eigenvalues are then Ĉ's.
    """
    n, roots = len(X), np.sqrt(shares)
    check_gram_memory(n, k)

    if is_worthwhile(n, k) and is_moderate(adapt(kernel)._diagonal(X)):
        found, image = _from_lower_half(kernel, X, roots, k, center)
        if found:
            return found, image / roots  # DKD √shares = D K shares

    K = adapt(kernel)(X)
    means = K @ shares if center else np.zeros(n)
    if center:
        K -= means
        K -= (K @ shares)[:, None]
    K *= roots[:, None]
    K *= roots
    return solve_dense(K, k), means


def _from_lower_half(
    kernel: Any, X: np.ndarray, roots: np.ndarray, k: int, center: bool
) -> tuple[Eigenpairs | None, np.ndarray]:
    D, without = roots[:, None], roots if center else None
    with workers() as team:
        multiply = symmetric_product(_lower_bands(kernel, X, team), team)
        return lanczos(lambda V: D * multiply(D * V), len(X), k, team, without)


def _lower_bands(kernel: Any, X: np.ndarray, team: Workers) -> list[np.ndarray]:
    """The Gram matrix in bands of rows, each as far as its diagonal block."""
    parts, fill = slices(len(X), BAND), adapt(kernel)._against(X, np.dtype(np.float64))
    ends = np.cumsum([(part.stop - part.start) * part.stop for part in parts])
    # One allocation, which the system can hand over in large pages.
    pieces = np.split(np.empty(ends[-1]), ends[:-1])
    bands = [piece.reshape(-1, part.stop) for piece, part in zip(pieces, parts, strict=True)]
    list(team.map(lambda i: fill(X[parts[i]], bands[i], parts[i].stop), range(len(parts))))
    return bands
