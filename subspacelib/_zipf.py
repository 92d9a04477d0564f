"""The kernel and the spectrum of the Zipf model."""

import numpy as np
import scipy.special

from ._kernel_base import Kernel
from ._spectra import PowerLawSpectrum


class Equality(Kernel):
    """1 where two rows are equal, else 0: each symbol is its own axis."""

    is_separating = True

    def _block(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return (X[:, None] == Y).all(axis=2)

    def _diagonal(self, X: np.ndarray) -> np.ndarray:
        return np.ones(len(X))

    def _constant_diagonal(self) -> float:
        return 1.0

    def _is_nonnegative(self) -> bool:
        return True


class ZipfSpectrum(PowerLawSpectrum):
    def __init__(self, r: float) -> None:
        self.decay = r

    def _curve(self, index: np.ndarray) -> np.ndarray:
        return index**-self.decay / scipy.special.zeta(self.decay)

    def _first(self, count: int) -> np.ndarray:
        return self._curve(np.arange(1.0, count + 1))
