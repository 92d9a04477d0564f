"""What the fitted subspaces share."""

import copy
import math
import operator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import rel_entr
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._blocks import block_height
from ._checks import EPS, check_count, check_number, warn
from ._frames import KernelFrame, LinearFrame
from ._inputs import rows_for
from ._kernel_base import adapt, resolve
from ._rows import BlockFunction
from .kernels import Abel


def kl_upper_bound(mean: float, count: int, delta: float) -> float:
    """The largest q with kl(mean, q) ≤ log(1/δ)/count: Hoeffding's bound on a mean in [0, 1]."""

    def excess(q: float) -> float:
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) + math.log(delta) / count

    if mean >= 1 - EPS or excess(1 - EPS) <= 0:
        return 1.0
    return brentq(excess, mean, 1 - EPS, xtol=1e-16)


class Subspace(BaseEstimator):
    """A subspace of feature space, learnt from samples, and the distance F to it."""

    kernel: Any
    center: bool
    kernel_: Any
    _centred: bool  # as at the fit, whatever set_params has done since

    def _fitted_kernel(self, X: np.ndarray) -> Any:
        return resolve(Abel(gamma="median") if self.kernel is None else self.kernel, X)

    def fit(self, X: Any, y: object = None) -> Self:
        raise NotImplementedError

    def _scorer(self) -> tuple[BlockFunction, int]:
        """A function from a block of rows to their F², and the numbers it holds for each row."""
        raise NotImplementedError

    def _origin_is_a_mean(self) -> bool:
        return True

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "kernel_")

    def _squared_residual(self, X: Any) -> Any:
        rows = rows_for(self, X)
        score, cost = self._scorer()
        return rows.apply(score, cost=cost)

    def residual(self, X: ArrayLike) -> np.ndarray:
        """The distance F(z) from each row to the subspace, in feature space and not squared.

        X has shape (n, n_features), and the result (n,). A Dask array gives a lazy Dask array.

        Examples
        --------
        >>> line = sl.KernelSubspace(1, kernel=sl.Linear()).fit([[0, 0], [3, 0], [9, 0]])
        >>> line.residual([[7, 0], [7, 2]])
        array([0., 2.])
        """
        return np.sqrt(self._squared_residual(X))

    def reconstruction_error(self, X: ArrayLike) -> float:
        """The mean of :math:`F(z)^2` over the rows of X, of shape (n, n_features).

        Examples
        --------
        >>> line = sl.KernelSubspace(1, kernel=sl.Linear()).fit([[0, 0], [3, 0], [9, 0]])
        >>> line.reconstruction_error([[7, 0], [7, 2]])
        2.0
        """
        return float(self._squared_residual(X).mean())

    def error_bound(
        self, X_held_out: ArrayLike, *, delta: float = 0.05, kernel_bound: float | None = None
    ) -> float:
        r"""A bound on the true reconstruction error that holds with probability 1 − δ.

        With :math:`F^2 \le b` and a mean :math:`f` of :math:`F^2/b` over m held-out rows, it is
        b times the largest q with :math:`\mathrm{kl}(f, q) \le \log(1/\delta)/m`.
        See :doc:`/book/practice/choosing_k`.

        Parameters
        ----------
        X_held_out : array of shape (m, n_features)
            Independent draws that played no part in the fit, or in the choice of its settings.
        delta : float in (0, 1)
            The chance that the bound may fail.
        kernel_bound : float, optional
            The supremum of K(z, z), for a kernel that is not known to be bounded.

        Returns
        -------
        float

        Examples
        --------
        >>> X = np.random.default_rng(0).random((1000, 1))
        >>> fitted = sl.KernelSubspace(10, kernel=sl.Abel(gamma=1.0), center=False).fit(X[:500])
        >>> round(fitted.reconstruction_error(X[500:]), 3), round(fitted.error_bound(X[500:]), 3)
        (0.022, 0.042)
        """
        check_is_fitted(self)
        delta = check_number("delta", delta, 0, 1)
        kernel = adapt(self.kernel_)
        if kernel_bound is not None:
            ceiling = check_number("kernel_bound", kernel_bound)
        elif not (ceiling := kernel._constant_diagonal() or 0.0):
            raise ValueError(
                f"error_bound needs a bounded kernel, and {type(self.kernel_).__name__} is not "
                "known to be one. Use Abel, Laplacian or Gaussian, or pass kernel_bound, the "
                "largest K(z, z) that your data can have."
            )
        if self._centred:
            ceiling *= 2 if kernel._is_nonnegative() and self._origin_is_a_mean() else 4
        squares = np.asarray(self._squared_residual(X_held_out))
        if squares.max() > ceiling * (1 + 1e-6):
            raise ValueError(f"kernel_bound is too small: a row has F² = {squares.max():.3g}.")
        return ceiling * kl_upper_bound(float(squares.mean()) / ceiling, len(squares), delta)


class TruncatedSubspace(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Subspace):
    """The span of the top k eigenvectors of the empirical covariance."""

    n_components: int | None
    eigenvalues_: np.ndarray
    n_components_: int
    _frame: KernelFrame | LinearFrame

    def _components_wanted(self, available: int) -> int:
        if self.n_components is None:
            return available
        return min(available, check_count("n_components", self.n_components))

    def _warn_if_short(self, rank: int) -> None:
        if self.n_components is not None and rank < self.n_components:
            warn(
                f"{self.n_components} components were asked for, but the numerical rank is {rank}; "
                f"keeping {rank}."
            )

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _scorer(self) -> tuple[BlockFunction, int]:
        project = self._frame.projector()
        return lambda block: project(block)[1], self._frame.cost

    def transform(self, X: ArrayLike) -> np.ndarray:
        r"""The coordinates :math:`\langle \hat e_i, \phi(z) - \hat m \rangle` of each row.

        X has shape (n, n_features), and the result (n, ``n_components_``). Uncentred,
        :math:`\hat m = 0`. A Dask array gives a lazy Dask array.

        Examples
        --------
        >>> line = sl.KernelSubspace(1, kernel=sl.Linear()).fit([[0, 0], [3, 0], [9, 0]])
        >>> line.transform([[7, 2]])  # measured from the mean, (4, 0)
        array([[3.]])
        """
        rows, project = rows_for(self, X), self._frame.projector()
        return rows.apply(
            lambda block: project(block)[0], cost=self._frame.cost, shape=(self.n_components_,)
        )

    def reconstruction_curve(self, X: ArrayLike) -> np.ndarray:
        """The mean of :math:`F^2` over the rows of X, for each k from 1 to ``n_components_``.

        Examples
        --------
        >>> plane = sl.KernelSubspace(2, kernel=sl.Linear(), center=False).fit(np.diag([3, 2, 1]))
        >>> plane.reconstruction_curve([[5, 2, 1]])
        array([5., 1.])
        """
        rows, project = rows_for(self, X), self._frame.projector()

        def sums(block: np.ndarray) -> np.ndarray:
            coordinates, squares = project(block)
            return np.append((coordinates**2).sum(axis=0), squares.sum())

        totals = rows.reduce(sums, operator.add, height=block_height(self._frame.cost))
        # Summed from the small end, so that the last entries lose nothing to cancellation.
        return np.cumsum(totals[::-1])[::-1][1:] / len(rows)

    def truncate(self, k: int) -> Self:
        """A fitted copy with the top k components only. Nothing is computed again.

        Examples
        --------
        >>> plane = sl.KernelSubspace(2, kernel=sl.Linear(), center=False).fit(np.diag([3, 2, 1]))
        >>> plane.truncate(1).eigenvalues_
        array([3.])
        """
        check_is_fitted(self)
        k = check_count("k", k, 1, self.n_components_)
        shorter = copy.copy(self)
        shorter.kernel = copy.deepcopy(self.kernel)  # set_params on the copy must not reach ours
        shorter.n_components = shorter.n_components_ = k
        shorter.eigenvalues_ = self.eigenvalues_[:k].copy()
        shorter._frame = self._frame.truncated(k)
        return shorter


def frame_of(fitted: Any) -> KernelFrame | LinearFrame:
    if not isinstance(fitted, TruncatedSubspace):
        raise ValueError(
            f"This needs a fitted KernelSubspace or NystromSubspace, got {type(fitted).__name__}."
        )
    check_is_fitted(fitted)
    return fitted._frame
