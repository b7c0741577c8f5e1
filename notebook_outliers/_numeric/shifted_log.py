"""A shifted logarithm that straightens a skewed column, whatever its units, offset or sign."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats

_TAIL_SHARE = 0.05
_TAIL_SIGMAS = 1.6448536269514722
_FEWEST_OTHERS = 15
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
        inset = int(_TAIL_SHARE * (len(ordered) - 1))
        below, above = -ordered[inset], ordered[-1 - inset]
        if min(below, above) <= 0:
            return None
        log_ratio = np.log(above / below)
        if abs(log_ratio) < max(0.3, 5 / np.sqrt(len(ordered))):
            return None
        sigma = abs(log_ratio) / _TAIL_SIGMAS
        return cls(float(1 / below - 1 / above), float(max(np.exp(-2 * sigma), 0.02)))

    @classmethod
    def fit_beside_ties(cls, values: Floats) -> "ShiftedLog | None":
        """Return a logarithm for a column that is mostly 0 and otherwise has one long tail.

        The column is in units of its typical other value, as amounts that are mostly nil would be.
        """
        others = values[values != 0]
        if len(others) < _FEWEST_OTHERS or others.min() * others.max() < 0:
            return None
        has_tail = np.quantile(np.abs(others), 1 - _TAIL_SHARE) > _LONG_TAIL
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
