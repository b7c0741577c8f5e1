"""A shifted logarithm that straightens a skewed column, whatever its units, offset or sign."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .arrays import Floats

# The skew is read at two depths. A clump of outliers shows at the outer one alone.
_TAIL_SHARES = np.array([0.05, 0.2])
_TAIL_SIGMAS = -special.ndtri(_TAIL_SHARES)
# Chance alone gives a normal column a sigma of about 1.5 / sqrt(n). This is twice that.
_BY_CHANCE = 3


class ShiftedLog(NamedTuple):
    """The map log(1 + rate z) / rate, continued as a straight line where 1 + rate z < knee."""

    rate: float
    knee: float

    @classmethod
    def fit(cls, ordered: Floats, n_seen: int) -> "ShiftedLog | None":
        """Match a shifted log-normal to the tails of a sorted column whose median is 0.

        Return None if the two tails differ by no more than chance would in `n_seen` rows.
        """
        insets = (_TAIL_SHARES * (len(ordered) - 1)).astype(int)
        below, above = -ordered[insets], ordered[-1 - insets]
        if min(below[0], above[0]) <= 0:
            return None
        log_ratios = np.log((above + 1e-9) / (below + 1e-9))
        sigmas = np.abs(log_ratios) / _TAIL_SIGMAS
        milder = sigmas.argmin()
        if log_ratios.prod() <= 0 or sigmas[milder] < _BY_CHANCE / np.sqrt(n_seen):
            return None
        if not below[milder] * above[milder]:
            return None
        rate = 1 / below[milder] - 1 / above[milder]
        # The logarithm holds down to two standard deviations below the median.
        return cls(float(rate), float(np.exp(-2 * min(sigmas[milder], 2))))

    @classmethod
    def fit_beside_ties(cls, ordered: Floats, n_seen: int) -> "ShiftedLog | None":
        """Return log(1 + 2 |z|) for a sorted column that is 0, or else lopsided and of one sign.

        The column is in units of its typical other value, as amounts that are mostly nil would be.
        """
        others = ordered[ordered != 0]
        if not len(others) or others[0] < 0 < others[-1]:
            return None
        log = cls.fit(others - np.median(others), min(len(others), n_seen))
        return cls(2 * float(np.sign(log.rate)), 0.5) if log and log.rate * others[0] > 0 else None

    def apply(self, values: Floats) -> Floats:
        """Straighten standardised values."""
        shifted = 1 + self.rate * values
        curved = np.maximum(shifted, self.knee)
        return (np.log(curved) + (shifted - curved) / self.knee) / self.rate

    def undo(self, values: Floats) -> Floats:
        """Return the standardised values that `apply` maps to these."""
        logs = self.rate * values
        curved = np.clip(logs, np.log(self.knee), 200)
        return (np.exp(curved) + np.minimum(logs - curved, 0) * self.knee - 1) / self.rate

    def slope(self, values: Floats) -> Floats:
        """Return the derivative of `apply` at standardised values."""
        return 1 / np.maximum(1 + self.rate * values, self.knee)
