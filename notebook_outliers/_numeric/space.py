"""The coordinates in which a detector measures distance."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from .arrays import Floats
from .shifted_log import ShiftedLog

MAD_TO_SIGMA = 1.482602218505602


@dataclass(frozen=True)
class ColumnSpace:
    """An increasing map of each column, from the table's units to a detector's."""

    centre: Floats
    scale: Floats
    logs: dict[int, ShiftedLog] = field(default_factory=dict)

    @classmethod
    def robust(cls, X: Floats) -> Self:
        """Centre on the median and divide by the median absolute deviation, gaps left out."""
        centre, scale = np.transpose([_centre_and_scale(column) for column in X.T])
        return cls(centre, scale)

    def transform(self, X: Floats) -> Floats:
        """Map rows of shape (n, p) into the space."""
        # The bound keeps squared distances finite, however wild a cell is.
        with np.errstate(over="ignore"):
            Z = X - self.centre
            Z /= self.scale
        Z.clip(-1e100, 1e100, out=Z)
        for column, log in self.logs.items():
            Z[:, column] = log.apply(Z[:, column])
        return Z

    def restore(self, values: Floats, column: int) -> Floats:
        """Map values of one column back to the table's units."""
        if column in self.logs:
            values = self.logs[column].undo(values)
        return values * self.scale[column] + self.centre[column]


def median_of(values: Floats) -> float:
    """Return the median of values with no gap. For short ones a sort beats `np.median`."""
    ordered = np.sort(values)
    return ordered[(len(values) - 1) // 2] / 2 + ordered[len(values) // 2] / 2


def _centre_and_scale(column: Floats) -> tuple[float, float]:
    if not len(values := column[~np.isnan(column)]):
        return 0.0, 1.0
    centre = median_of(values)
    deviations = np.abs(values - centre)
    return centre, median_of(deviations) * MAD_TO_SIGMA or deviations.mean() or 1.0
