"""The top eigenpairs of a matrix in memory: which solver runs, the rank, and the signs."""

import numpy as np
import scipy.linalg

from ._blocks import slices, workers
from ._checks import EPS, check_memory
from ._kernel_base import BAND
from ._lanczos import Eigenpairs, is_moderate, is_worthwhile, lanczos, symmetric_product
from ._lapack import interruptibly


def solve(matrix: np.ndarray, k: int) -> Eigenpairs:
    n = len(matrix)
    if matrix.dtype == np.float64 and is_worthwhile(n, k) and is_moderate(matrix.diagonal()):
        with workers() as team:
            bands = [matrix[band] for band in slices(n, BAND)]
            found, _ = lanczos(symmetric_product(bands, team), n, k, team)
        if found:
            return found
    return solve_dense(matrix, k)


def solve_dense(matrix: np.ndarray, k: int) -> Eigenpairs:
    check_memory(len(matrix), len(matrix), copies=5 * matrix.itemsize / 8)
    if matrix.dtype == np.float32:  # NumPy would silently work in double precision
        values, vectors = scipy.linalg.eigh(matrix, driver="evd", check_finite=False)
    else:
        values, vectors = interruptibly(lambda: np.linalg.eigh(matrix), order=len(matrix))
    return Eigenpairs(values[::-1][:k].copy(), vectors[:, ::-1][:, :k].copy(), values[0])


def numerical_rank(values: np.ndarray, order: int, entry_size: float = 0.0) -> int:
    """How many descending eigenvalues stand above the rounding of the solver and of the entries."""
    noise = EPS * (max(order, 16) * values.max(initial=0) + 16 * entry_size)
    return int(np.count_nonzero(values > noise))


def leading_signs(coordinates: np.ndarray) -> np.ndarray:
    """The sign of each column's largest entry; of the first such, if rounding could decide."""
    sizes = np.abs(coordinates)
    leading = np.argmax(sizes >= (1 - 1e-4) * sizes.max(axis=0), axis=0)
    negative = coordinates[leading, np.arange(len(leading))] < 0
    return np.where(negative, -1, 1).astype(coordinates.dtype)
