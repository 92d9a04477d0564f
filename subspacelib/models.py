"""Distributions whose covariance is known exactly, so that a fit's true error can be computed."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy.special
from numpy.typing import ArrayLike

from . import _interval
from ._base import TruncatedSubspace, frame_of
from ._blocks import slices
from ._checks import (
    check_alpha_p,
    check_count,
    check_flag,
    check_generator,
    check_matrix,
    check_number,
)
from ._frames import KernelFrame
from ._kernel_base import Kernel, same_kernel
from ._spectra import ProductSpectrum, Spectrum
from ._zipf import Equality, ZipfSpectrum
from .kernels import Abel, Laplacian
from .spectral import center_gram

__all__ = ["UniformCube", "Zipf"]


class _Model:
    """What the models share. Each supplies the moments of its kernel, and ``_distance``."""

    center: bool

    @property
    def kernel(self) -> Kernel:
        """The kernel that a fit must use.

        Examples
        --------
        >>> sl.models.UniformCube(gamma=2.0).kernel
        Laplacian(gamma=2.0)
        """
        raise NotImplementedError

    @property
    def spectrum(self) -> Spectrum:
        """All eigenvalues, for the functions of :mod:`subspacelib.theory`.

        Examples
        --------
        >>> sl.theory.plateau_rank(sl.models.Zipf(r=2.0).spectrum, n=10_000)
        7
        """
        raise NotImplementedError

    def _moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """E K(x_i, z) K(z, x_j), E K(x_i, z) and E K(z, z')."""
        raise NotImplementedError

    def _distance(self, frame: KernelFrame, alpha: float, p: float) -> float:
        raise NotImplementedError

    def _check_rows(self, X: np.ndarray) -> None:
        raise NotImplementedError

    def _accepts(self, kernel: Any) -> bool:
        return same_kernel(self.kernel, kernel)

    def eigenvalues(self, count: int) -> np.ndarray:
        """The first ``count`` eigenvalues of the true covariance, descending.

        Examples
        --------
        >>> sl.models.Zipf(r=2.0).eigenvalues(2).round(4)
        array([0.6079, 0.152 ])
        """
        return self.spectrum.eigenvalues(count)

    def _checked_frame(self, fitted: TruncatedSubspace) -> KernelFrame:
        frame = frame_of(fitted)
        if not (isinstance(frame, KernelFrame) and self._accepts(frame.kernel)):
            raise ValueError(
                f"The fit has the kernel {fitted.kernel_!r}; fit it with kernel=model.kernel."
            )
        if fitted._centred != self.center:
            raise ValueError(f"The fit's centering is not the model's; use center={self.center}.")
        self._check_rows(frame.anchors)
        return frame

    def reconstruction_curve(self, fitted: TruncatedSubspace) -> np.ndarray:
        r"""The exact :math:`\mathbb E\, F(z)^2` for each k from 1 to ``fitted.n_components_``.

        Uncentred, this is :math:`d_{1/2,2}^2`. Centred, it also holds the error of the mean.

        Examples
        --------
        >>> model = sl.models.Zipf(r=2.0)
        >>> fitted = sl.KernelSubspace(kernel=model.kernel, center=False).fit([[1], [1], [3]])
        >>> model.reconstruction_curve(fitted).round(4)
        array([0.3921, 0.3245])
        """
        frame = self._checked_frame(fitted)
        second, first, _ = self._moments(frame.anchors)
        W, offsets = frame.weights, frame.origin_coordinates
        captured = np.einsum("ji,ji->i", W, second @ W) - 2 * offsets * (first @ W) + offsets**2
        total = 1 - 2 * first @ frame.origin_weights + frame.origin_squared_length
        return np.maximum(total - np.cumsum(captured), 0)

    def distance(self, fitted: TruncatedSubspace, *, alpha: float = 0.5, p: float = 2) -> float:
        r"""The distance :math:`\|(I - \hat P) C^\alpha\|_p` from a fit to the true subspace.

        It is infinite when :math:`r \alpha p \le 1`.

        Examples
        --------
        >>> model = sl.models.Zipf(r=2.0)
        >>> fitted = sl.KernelSubspace(kernel=model.kernel, center=False).fit([[1], [1], [3]])
        >>> round(model.distance(fitted, p=np.inf) ** 2, 4)  # the likeliest symbol not seen
        0.152
        """
        alpha, p = check_alpha_p(alpha, p)
        frame = self._checked_frame(fitted)
        if alpha == 0:  # some true direction is orthogonal to any finite subspace
            return 1.0 if p == np.inf else np.inf
        if self.spectrum.decay * alpha * p <= 1:
            return np.inf
        if (alpha, p) != (0.5, 2):
            return self._distance(frame, alpha, p)
        second, first, mean = self._moments(frame.anchors)
        square = 1 - np.vdot(frame.weights, second @ frame.weights)
        if self.center:
            square += np.sum((first @ frame.weights) ** 2) - mean
        return float(np.sqrt(max(square, 0)))


def _squared_singular_values(powers: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Of (I − P̂)C^α, where C^α = diag(powers) and P̂ = BBᵀ; ascending."""
    weighted = powers[:, None] * B
    return np.maximum(np.linalg.eigvalsh(np.diag(powers**2) - weighted @ weighted.T), 0)


@lru_cache(maxsize=32)
def _cube_spectrum(gamma: float, dim: int, center: bool) -> Spectrum:
    if dim == 1:
        return _interval.IntervalSpectrum(gamma, center)
    product = _interval.CentredCubeSpectrum if center else ProductSpectrum
    return product(_interval.IntervalSpectrum(gamma, center=False), dim)


class UniformCube(_Model):
    r"""The uniform distribution on :math:`[0, 1]^D`, with the Laplacian kernel.

    On the interval, uncentred, :math:`\sigma_j = 2\gamma / (\gamma^2 + \omega_j^2)` where
    :math:`\omega_j + 2 \arctan(\omega_j / \gamma) = j\pi`, so r = 2. On the cube the eigenvalues
    are products of these. See :doc:`/book/experiments/eigenvalue_decay`.

    Parameters
    ----------
    gamma : positive float
        The inverse width of the kernel.
    dim : int
        The dimension D. Above 1, ``distance`` takes only α = 1/2 with p = 2.
    center : bool
        Whether the covariance is centred. A fit must agree.

    Examples
    --------
    >>> model = sl.models.UniformCube(gamma=1.0, center=False)
    >>> model.eigenvalues(3).round(4)
    array([0.7388, 0.138 , 0.0451])
    >>> X = [[0.05], [0.2], [0.35], [0.6], [0.9]]
    >>> fitted = sl.KernelSubspace(2, kernel=model.kernel, center=False).fit(X)
    >>> round(model.distance(fitted, alpha=0.5, p=np.inf), 4)
    0.2167
    """

    def __init__(self, gamma: float = 1.0, *, dim: int = 1, center: bool = True) -> None:
        self.gamma = check_number("gamma", gamma)
        self.dim = check_count("dim", dim)
        self.center = check_flag("center", center)

    def __repr__(self) -> str:
        return f"UniformCube(gamma={self.gamma}, dim={self.dim}, center={self.center})"

    @property
    def kernel(self) -> Kernel:
        return Laplacian(self.gamma)

    @property
    def spectrum(self) -> Spectrum:
        return _cube_spectrum(self.gamma, self.dim, self.center)

    def sample(self, n: int, random_state: Any = None) -> np.ndarray:
        """n independent points, as an array of shape (n, dim).

        Examples
        --------
        >>> sl.models.UniformCube(dim=2).sample(5, random_state=0).shape
        (5, 2)
        """
        return check_generator(random_state).random((check_count("n", n), self.dim))

    def empirical_eigenvalues(self, X: ArrayLike) -> np.ndarray:
        """All n eigenvalues of the empirical covariance of X, of shape (n, dim), descending.

        Uncentred on the interval, this takes O(n²) time and even the smallest has all its digits.

        Examples
        --------
        >>> sl.models.UniformCube(center=False).empirical_eigenvalues([[0], [1]]).round(4)
        array([0.6839, 0.3161])
        """
        rows = check_matrix(X)
        self._check_rows(rows)
        if self.dim == 1 and not self.center:
            return _interval.gram_eigenvalues(rows[:, 0], self.gamma) / len(rows)
        K = self.kernel(rows)
        values = np.linalg.eigvalsh(center_gram(K) if self.center else K)
        return np.maximum(values[::-1], 0) / len(rows)

    def _accepts(self, kernel: Any) -> bool:
        on_a_line = self.dim == 1 and same_kernel(Abel(self.gamma), kernel)
        return on_a_line or super()._accepts(kernel)

    def _check_rows(self, X: np.ndarray) -> None:
        if X.shape[1] != self.dim or X.min() < 0 or X.max() > 1:
            raise ValueError(f"The rows must be points of [0, 1]^{self.dim}, as from sample(n).")

    def _moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        second = _interval.iterated_kernel(X[:, 0], self.gamma)
        for column in X.T[1:]:
            second *= _interval.iterated_kernel(column, self.gamma)
        first = _interval.kernel_mean(X, self.gamma).prod(axis=1)
        return second, first, _interval.mean_of_kernel(self.gamma) ** self.dim

    def _distance(self, frame: KernelFrame, alpha: float, p: float) -> float:
        spectrum = self.spectrum
        if not isinstance(spectrum, _interval.IntervalSpectrum):
            raise ValueError("With dim > 1 the distance is known only for alpha=0.5 and p=2.")
        x, k = frame.anchors[:, 0], frame.weights.shape[1]
        head = max(512, 2 * k)
        modes = 16 * head
        B = np.vstack([spectrum._axes_at(x, part) @ frame.weights for part in slices(modes, 2048)])
        powers = spectrum._first(modes) ** alpha

        # Past the head, keep only the k combinations of eigenvectors that the fit reaches into.
        reached = np.linalg.qr(B[head:])[0]
        squares, rotation = np.linalg.eigh(reached.T @ (powers[head:, None] ** 2 * reached))
        left = _squared_singular_values(
            np.append(powers[:head], np.sqrt(squares)),
            np.vstack([B[:head], rotation.T @ (reached.T @ B[head:])]),
        )
        top = left[-1]
        if p == np.inf:
            return float(np.sqrt(top))
        tail = spectrum._total(lambda s: (s ** (2 * alpha) / top) ** (p / 2), alpha * p, head)
        untouched = tail - np.sum((squares / top) ** (p / 2))
        return float(np.sqrt(top) * (np.sum((left / top) ** (p / 2)) + untouched) ** (1 / p))


class Zipf(_Model):
    r"""The j-th axis of ℓ2, drawn with probability :math:`p_j = j^{-r} / \zeta(r)`.

    The uncentred covariance has :math:`\sigma_j = p_j`, and a fit spans the most frequent symbols.
    Samples are a column of symbols j, and the kernel is 1 where two are equal. Fit with
    ``center=False``. See :doc:`/book/theory/kernel_pca_rates`.

    Parameters
    ----------
    r : float above 1
        The decay of the probabilities.

    Examples
    --------
    >>> model = sl.models.Zipf(r=2.0)
    >>> model.kernel([[1], [7]], [[7]]).ravel(), model.eigenvalues(2).round(4)
    (array([0., 1.]), array([0.6079, 0.152 ]))
    """

    center = False

    def __init__(self, r: float = 2.0) -> None:
        self.r = check_number("r", r, 1)

    def __repr__(self) -> str:
        return f"Zipf(r={self.r})"

    @property
    def kernel(self) -> Kernel:
        return Equality()

    @property
    def spectrum(self) -> ZipfSpectrum:
        return ZipfSpectrum(self.r)

    def sample(self, n: int, random_state: Any = None) -> np.ndarray:
        """n independent symbols, as integers in an array of shape (n, 1).

        A symbol too large for an integer is replaced by a random huge one, which is as rare.

        Examples
        --------
        >>> sl.models.Zipf().sample(5, random_state=0).shape
        (5, 1)
        """
        rng = check_generator(random_state)
        symbols = rng.zipf(self.r, check_count("n", n))
        # NumPy redraws what overflows, which for r near 1 would remove much of the tail.
        overflow = scipy.special.zeta(self.r, 2.0**63) / scipy.special.zeta(self.r)
        huge = rng.random(len(symbols)) < overflow
        symbols[huge] = rng.integers(2**62, 2**63, huge.sum())
        return symbols[:, None]

    def _check_rows(self, X: np.ndarray) -> None:
        if X.shape[1] != 1 or X.min() < 1 or (X % 1).any():
            raise ValueError("The rows must be one column of symbols 1, 2, …, as from sample(n).")

    def _moments(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        probabilities = self.spectrum._curve(X[:, 0])
        mean = scipy.special.zeta(2 * self.r) / scipy.special.zeta(self.r) ** 2
        return np.diag(probabilities), probabilities, mean

    def _distance(self, frame: KernelFrame, alpha: float, p: float) -> float:
        # The anchors are distinct symbols, so the weights are coordinates in C's eigenbasis.
        spectrum, symbols, B = self.spectrum, frame.anchors[:, 0], frame.weights
        outside = np.diag(powers := spectrum._curve(symbols) ** alpha) - B @ (B.T * powers)
        seen = np.linalg.svd(outside, compute_uv=False)[: len(B) - B.shape[1]]

        head = len(symbols) + 1  # so at least one symbol up to here is unseen
        unseen = spectrum._curve(np.setdiff1d(np.arange(1.0, head + 1), symbols)) ** alpha
        values = np.append(seen, unseen)
        top = values.max()
        if p == np.inf:
            return float(top)
        tail = spectrum._total(lambda s: (s**alpha / top) ** p, alpha * p, head)
        tail -= np.sum((powers[symbols > head] / top) ** p)
        return float(top * (np.sum((values / top) ** p) + tail) ** (1 / p))
