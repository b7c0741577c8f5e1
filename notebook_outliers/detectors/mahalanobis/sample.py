"""The rows that a search looks at, and the coordinates in which it sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..._numeric.arrays import Floats, Ints
from ..._numeric.columns import canonical_sample, profile_columns
from ..._numeric.em import memberships_of
from ..._numeric.shifted_log import ShiftedLog
from ..._numeric.space import ColumnSpace
from ...cluster.mixture import log_noise_density
from .rounds import Model

_SEARCH_ROWS = 1000
_SEARCH_ROWS_PER_COLUMN = 20
# The chosen model is estimated again on this many times the rows of the search.
_POLISH_FACTOR = 8
# A column this blurred has a handful of levels, or is mostly one value.
_COARSE_FLOOR = 0.02
# So many strays may well be the long tail itself.
_MANY_STRAYS = 0.1


@dataclass(frozen=True)
class Sample:
    """Rows of a table in an order that depends on their content alone."""

    positions: Ints
    rows: Floats  # in the table's units
    space: ColumnSpace
    variance_floor: Floats
    n_table_rows: int

    @classmethod
    def draw(cls, X: Floats, seed: int) -> Self:
        """Draw the rows for the final estimate: all of them, unless the table is long."""
        profile = profile_columns(X)
        positions = canonical_sample(X, profile, _POLISH_FACTOR * _search_size(X), seed)
        space = ColumnSpace(profile.centre, profile.scale)
        return cls(positions, X[positions], space, profile.variance_floor, len(X))

    @property
    def blur(self) -> Floats:
        return self.variance_floor

    def for_search(self) -> Self:
        """Return the smaller sample on which every k is tried."""
        size = _search_size(self.rows)
        return replace(self, positions=self.positions[:size], rows=self.rows[:size])

    def in_space(self, space: ColumnSpace) -> Self:
        """Return the same rows in other coordinates."""
        return replace(self, space=space)

    @cached_property
    def Z(self) -> Floats:
        """The rows in the sample's coordinates."""
        return self.space.transform(self.rows)

    @cached_property
    def log_noise(self) -> Floats:
        """The log density of each row if it is a stray."""
        return log_noise_density(self.Z)

    @cached_property
    def log_jacobian(self) -> float:
        """What a log likelihood gains from being stated in the table's own units."""
        straight = replace(self.space, logs={}).transform(self.rows)
        slopes = [log.slope(straight[:, column]) for column, log in self.space.logs.items()]
        return float(np.log(slopes).sum() - len(self.rows) * np.log(self.space.scale).sum())

    def count_distinct(self) -> int:
        """Return the number of different rows."""
        return len(set(map(bytes, np.ascontiguousarray(self.rows + 0.0))))

    def promising_logs(self, model: Model) -> tuple[dict[int, ShiftedLog], float]:
        """Return the logs that make their column more normal within the model's populations.

        With them comes their gain in log likelihood per row, taking the columns one at a time.
        Clusters of unequal size also make a column look skewed, and bending it would do harm.
        """
        labels = model.labels
        if np.mean(labels < 0) > _MANY_STRAYS:
            labels = model.completed_labels()
        labels = np.append(model.populations(), -1)[labels]
        members = memberships_of(labels[None], np.array([labels.max() + 1]))
        sizes = members.sum(axis=1)
        logs, total_gain = {}, 0.0
        for column, values in enumerate(self.Z.T):
            is_fine = self.variance_floor[column] < _COARSE_FLOOR
            log = ShiftedLog.fit(np.sort(values)) if is_fine else ShiftedLog.fit_beside_ties(values)
            if log is None:
                continue
            both = np.array([values, log.apply(values)])[:, None]
            means = (both * members).sum(axis=2, keepdims=True) / sizes[:, None]
            variances = np.square((both - means) * members).sum(axis=2) / sizes
            before, after = np.log(variances + self.variance_floor[column]) @ sizes / 2
            gain = np.log(log.slope(values[labels >= 0])).sum() + before - after
            if gain > np.log(len(values)):
                logs[column] = log
                total_gain += gain
        return logs, total_gain / len(self.rows)


def _search_size(X: Floats) -> int:
    return max(_SEARCH_ROWS, _SEARCH_ROWS_PER_COLUMN * X.shape[1])
