"""A shifted logarithm that straightens a skewed column, whatever its units, offset or sign."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .arrays import Floats

# The skew is read at two depths. A clump of outliers shows at the outer one alone.
_TAIL_SHARES = np.array([0.05, 0.2])
_TAIL_SIGMAS = -special.ndtri(_TAIL_SHARES)
# At the outer depth, the log of the ratio of a normal column's tails has a standard error of about
# 2 / sqrt(n). This is 2.5 of those.
_BY_CHANCE = 5
# A log-normal column with a smaller sigma is as good as normal.
_SLIGHT = 0.18
# The 95% point of a half-normal column is 2.9 times its median.
_LONG_TAIL = 3


class ShiftedLog(NamedTuple):
    """The map log(1 + rate z) / rate, continued as a straight line where 1 + rate z < knee."""

    rate: float
    knee: float

    @classmethod
    def fit(cls, ordered: Floats) -> "ShiftedLog | None":
        """Match a shifted log-normal to the tails of a sorted column whose median is 0.

        Return None if the two tails differ by no more than chance.
        """
        insets = (_TAIL_SHARES * (len(ordered) - 1)).astype(int)
        below, above = -ordered[insets], ordered[-1 - insets]
        if min(below[0], above[0]) <= 0:
            return None
        log_ratios = np.log((above + 1e-9) / (below + 1e-9))
        if abs(log_ratios[0]) < _BY_CHANCE / np.sqrt(len(ordered)) or log_ratios.prod() <= 0:
            return None
        sigmas = np.abs(log_ratios) / _TAIL_SIGMAS
        milder = sigmas.argmin()
        if sigmas[milder] < _SLIGHT:
            return None
        rate = 1 / below[milder] - 1 / above[milder]
        # The logarithm holds down to two standard deviations below the median.
        return cls(float(rate), float(np.exp(-2 * min(sigmas[milder], 2))))

    @classmethod
    def fit_beside_ties(cls, values: Floats) -> "ShiftedLog | None":
        """Return log(1 + 2 |z|) for a column that is mostly 0 and otherwise of one sign.

        The column is in units of its typical other value, as amounts that are mostly nil would be.
        """
        others = values[values != 0]
        if not len(others) or others.min() * others.max() < 0:
            return None
        has_tail = np.quantile(np.abs(others), 1 - _TAIL_SHARES[0]) > _LONG_TAIL
        return cls(2 * float(np.sign(others[0])), 0.5) if has_tail else None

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
