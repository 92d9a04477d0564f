"""PCA and kernel PCA, exactly."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ._base import TruncatedSubspace
from ._checks import check_flag, check_semidefinite, record_columns
from ._eigen import leading_signs, numerical_rank, solve
from ._frames import KernelFrame, LinearFrame, mean_and_deviations
from ._inputs import as_rows
from ._kernel_base import adapt
from ._weighted_gram import check_gram_memory, weighted_gram_eigenpairs
from .kernels import Linear

__all__ = ["KernelSubspace"]


class KernelSubspace(TruncatedSubspace):
    r"""PCA and kernel PCA: the span of the top k eigenvectors of the empirical covariance.

    With the Gram matrix :math:`K = U \Lambda U^\top` and :math:`k_z = (K(z, z_j))_j`, both
    centred if ``center`` is, the squared distance of a point from the subspace is

    .. math:: F(z)^2 = K(z, z) - \sum_{i \le k} (u_i^\top k_z)^2 / \lambda_i .

    On each component, the training row with the largest coordinate has a positive one.
    See :doc:`/book/problem/kernel_pca`.

    Parameters
    ----------
    n_components : int, optional
        The dimension k. By default, and at most, the numerical rank.
    kernel : kernel, optional
        ``Abel(gamma="median")`` by default. ``Linear()`` gives PCA.
    center : bool
        Whether the subspace passes through the sample mean, or else through the origin.

    Attributes
    ----------
    eigenvalues_ : array of shape (``n_components_``,)
        Of the empirical covariance, so :math:`\lambda_i / n`, descending.
    n_components_ : int
        How many components were kept.
    kernel_ : kernel
        A copy of ``kernel``, with "median" replaced by its value.

    Examples
    --------
    >>> X = [[0.0], [0.0], [1.0], [1.0]]
    >>> fitted = sl.KernelSubspace(2, kernel=sl.Abel(gamma=1.0), center=False).fit(X)
    >>> fitted.eigenvalues_.round(4)
    array([0.6839, 0.3161])
    >>> (fitted.residual([[0.0], [0.5], [3.0]]) ** 2).round(4)
    array([0.    , 0.4621, 0.9817])
    """

    def __init__(
        self, n_components: int | None = None, *, kernel: Any = None, center: bool = True
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.center = center

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the subspace from X, of shape (n_samples, n_features). ``y`` is ignored.

        Examples
        --------
        >>> sl.KernelSubspace().fit([[0], [1], [1], [4]]).n_components_
        2
        """
        center = check_flag("center", self.center)
        rows = as_rows(X).gather()
        frame: KernelFrame | LinearFrame
        if type(self.kernel) is Linear:
            kernel = Linear()
            values, frame = _linear_pca(rows, self._components_wanted(min(rows.shape)), center)
        else:
            # One column's distinct values tell a hopeless size before any slower step does.
            at_least = len(np.unique(rows[:, 0]))
            check_gram_memory(at_least, self._components_wanted(at_least))
            kernel = self._fitted_kernel(rows)
            values, frame = _kernel_pca(kernel, rows, self._components_wanted(len(rows)), center)
        self._warn_if_short(len(values))
        record_columns(self, X, rows.shape[1])
        self.kernel_, self._centred, self._frame = kernel, center, frame
        self.eigenvalues_, self.n_components_ = values, len(values)
        return self


def _kernel_pca(kernel: Any, X: np.ndarray, k: int, center: bool) -> tuple[np.ndarray, KernelFrame]:
    # Sorted distinct rows with their shares: repeats cost nothing, and the order has no effect.
    anchors, counts = np.unique(X, axis=0, return_counts=True)
    shares = counts / len(X)
    (values, U, lowest), means = weighted_gram_eigenpairs(
        kernel, anchors, shares, min(k, len(anchors)), center
    )
    trace = float(shares @ np.abs(adapt(kernel)._diagonal(anchors)))
    check_semidefinite(lowest, trace)
    rank = numerical_rank(values, len(anchors), trace if center else 0)
    values, U, roots = values[:rank], U[:, :rank], np.sqrt(shares)[:, None]

    weights = U * roots * (leading_signs(U / roots) / np.sqrt(values))
    if not center:
        return values, KernelFrame(kernel, anchors, weights, 0 * shares, means)
    weights -= np.outer(shares, weights.sum(axis=0))  # combine φ(z_j) − m̂ in place of φ(z_j)
    return values, KernelFrame(kernel, anchors, weights, shares, means)


def _linear_pca(X: np.ndarray, k: int, center: bool) -> tuple[np.ndarray, LinearFrame]:
    n, d = X.shape
    origin, Z = mean_and_deviations(X, center)
    if n > d:
        values, axes, _ = solve(Z.T @ Z / n, k)
    else:
        _, singular_values, Vt = np.linalg.svd(Z, full_matrices=False)
        values, axes = singular_values[:k] ** 2 / n, Vt[:k].T
    rank = numerical_rank(values, d)
    axes = axes[:, :rank]

    # Only rows that are extreme on some axis can decide a sign, so only those need sorting.
    sizes = np.abs(Z @ axes)
    extreme = (sizes >= 0.999 * sizes.max(axis=0)).any(axis=1)
    signs = leading_signs(np.unique(Z[extreme], axis=0) @ axes) if rank else 1
    return values[:rank], LinearFrame(axes * signs, origin)
