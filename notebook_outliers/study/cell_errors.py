"""Spoil single cells of a normal table, and see which rows an estimator of whole rows finds."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats, Mask
from .contamination import Ellipse

N_ROWS, MAX_COLUMNS = 200, 20
CORRELATION = 0.8


class SpoiltTable(NamedTuple):
    """Standard normal columns that move together, and which of their cells are wrong."""

    values: Floats
    wrong: Mask

    @classmethod
    def draw(cls, n_columns: int, share: float, size: float, random_state: int = 0) -> Self:
        """Move each cell, with chance `share`, by `size` standard deviations up or down.

        A larger share or more columns adds wrong cells, and leaves the others where they were.
        """
        rng, shape = np.random.default_rng(random_state), (N_ROWS, MAX_COLUMNS)
        common, own = rng.normal(size=(N_ROWS, 1)), rng.normal(size=shape)
        wrong = rng.random(shape) < share
        values = np.sqrt(CORRELATION) * common + np.sqrt(1 - CORRELATION) * own
        values += wrong * size * rng.choice([-1, 1], shape)
        return cls(values[:, :n_columns].round(2), wrong[:, :n_columns])

    @property
    def touched(self) -> Mask:
        """Which rows have a wrong cell."""
        return np.asarray(self.wrong.any(axis=1))

    def frame(self) -> pd.DataFrame:
        """Return the values, in columns named x1, x2 and so on."""
        return pd.DataFrame(self.values).rename(columns=lambda place: f"x{place + 1}")

    def flagged_by(self, estimator: str) -> Mask:
        """Return which rows lie beyond the limit of "classical", "mcd" or "ogk"."""
        return Ellipse.fitted(self.values, estimator).flags(self.values)


def touched_share(share: float, n_columns: int) -> float:
    """Return the chance that a row has any wrong cell."""
    return 1 - (1 - share) ** n_columns
