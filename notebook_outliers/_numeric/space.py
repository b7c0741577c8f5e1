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
        """Centre on the median and divide by the median absolute deviation."""
        centre = np.median(X, axis=0)
        gaps = np.abs(X - centre)
        scale = np.median(gaps, axis=0) * MAD_TO_SIGMA
        scale = np.where(scale > 0, scale, gaps.mean(axis=0))
        return cls(centre, np.where(scale > 0, scale, 1.0))

    def transform(self, X: Floats) -> Floats:
        """Map rows of shape (n, p) into the space."""
        # The bound keeps squared distances finite, however wild a cell is.
        Z = np.clip((X - self.centre) / self.scale, -1e100, 1e100)
        for column, log in self.logs.items():
            Z[:, column] = log.apply(Z[:, column])
        return Z

    def restore(self, values: Floats, column: int) -> Floats:
        """Map values of one column back to the table's units."""
        if column in self.logs:
            values = self.logs[column].undo(values)
        return values * self.scale[column] + self.centre[column]
