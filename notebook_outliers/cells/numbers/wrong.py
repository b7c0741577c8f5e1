"""The density of a wrong cell: a mixture of the ways in which numbers get mistyped."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._numeric.arrays import Floats
from ..codes import CODES
from .habits import Habits
from .knobs import K
from .laws import log_student
from .right import Prediction, RightCells
from .scales import NORMAL_SCORES, PLAIN, Scales

# The factors that undo a moved decimal point, and the share of such slips that each undoes.
FACTORS = np.array([10, 0.1, 100, 0.01, 1000, 0.001])
_FACTOR_SHARES = np.array([2, 2, 1, 1, 1, 1]) / 8
_NEVER = -700.0


@dataclass(frozen=True, eq=False)
class WrongCells:
    """The law of wrong cells in each column."""

    scales: Scales
    habits: Habits

    @cached_property
    def log_shares(self) -> Floats:
        """Each column's share of the errors, (p, 1). A rating has few digits to mistype."""
        weights = (
            np.minimum([[len(distinct) / 30] for distinct in self.habits.distinct], 1) ** K.card
        )
        return np.log(weights / weights.sum())

    def log_plain(self, X: Floats) -> Floats:
        """Return the density of the errors that owe nothing to the right value.

        They are any number, a number of any size, and another row's value.
        """
        Y, slopes = self.scales.apply(X)
        width = 3 * K.cw
        anything = slopes[PLAIN] / (np.pi * width) / (1 + np.square(Y[PLAIN] / width))
        scales = self.scales
        middle = np.abs(scales.centres[0]) + scales.steps
        sizes = (
            np.minimum(np.abs(X), 1e300)
            + scales.steps / 2
            + scales.knees * (5 * scales.knees > middle)
        )
        width = np.hypot(1.5, scales.spreads[1])
        resized = np.exp(log_student((np.log(sizes) - np.log(middle)) / width, 4)) / (width * sizes)
        resized *= np.where(np.sign(X) * scales.centres[0] < 0, 0.05, 1)
        copied = np.exp(_log_own_law(Y, slopes))
        return np.log(K.wide * anything + K.factor * resized + K.copy * copied + 1e-300)

    def log_slips(self, X: Floats, right: RightCells, prediction: Prediction) -> Floats:
        """Return the density of each value as a slip that each of `FACTORS` undoes, (6, p, n)."""
        factors = FACTORS[:, None]
        mended = np.clip(X, -1e300, 1e300)[:, None] * factors
        shape = (len(X), -1)
        # Digits that were rounded away leave the mended value less sure.
        steps = np.broadcast_to(self.scales.steps[:, None] * np.maximum(factors, 1), mended.shape)
        repeated = Prediction(*(np.tile(part, len(FACTORS)) for part in prediction))
        densities = right.log_density(mended.reshape(shape), repeated, steps.reshape(shape))
        # On a grid, a value that is ten times too large ends in 0, as one in ten would by chance.
        off_grid = self.habits.is_off_grid(mended.reshape(shape)).reshape(mended.shape)
        has_grid = ~np.isnan(self.habits.units)[:, None] & (factors < 1)
        slopes = np.where(has_grid, np.where(off_grid, K.offg * factors, factors**K.ong), factors)
        densities = densities.reshape(mended.shape) + np.log(
            K.dec * _FACTOR_SHARES[:, None] * slopes
        )
        return np.where(X[:, None] == 0, _NEVER, densities).swapaxes(0, 1)

    def log_code(self, X: Floats) -> Floats:
        """Return the density of each value as a code for a missing one."""
        low, _, high, _ = self.habits.edges
        is_code = np.isin(X, CODES) & ((X < low) | (X > high))
        return np.where(is_code, np.log(K.code / 8 / self.scales.steps), _NEVER)

    def log_strangeness(self, X: Floats) -> Floats:
        """Return the evidence against each value that a smooth law of residuals cannot see.

        It grows past the end of a bounded column and off the column's grid, and falls where other
        rows repeat the very value.
        """
        Y, slopes = self.scales.apply(X)
        n_rows = np.array([[counts.sum()] for counts in self.habits.counts])
        due = n_rows * np.exp(_log_own_law(Y, slopes)) * self.scales.steps
        heaping = np.log(np.maximum(self.habits.repeats(X) - 1, 1) / (due + 1))
        low, low_inner, high, high_inner = self.habits.edges
        margin = 0.05 * self.scales.spreads[0]
        with np.errstate(over="ignore"):
            beyond = np.maximum(
                (low - X) / (low_inner - low + margin), (X - high) / (high - high_inner + margin)
            )
        return (
            K.b2 * np.log1p(np.maximum(np.abs(Y[NORMAL_SCORES]) - 3, 0))
            + K.bonus * np.log1p(np.clip(beyond, 0, 1e12))
            + K.grid * self.habits.is_off_grid(X)
            - K.heap * np.maximum(heaping, -K.hmin)
        )


def _log_own_law(Y: Floats, slopes: Floats) -> Floats:
    return np.log(slopes[NORMAL_SCORES]) + log_student(Y[NORMAL_SCORES], 30)
