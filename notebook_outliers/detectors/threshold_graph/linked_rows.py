"""The part of a fit that no threshold changes: a table's space and its spanning tree."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._numeric.arrays import Floats
from ..._numeric.space import ColumnSpace
from ..._numeric.spanning import SpanningTree
from ...messages.parameters import check_shape
from ..shared_work import SharedWork
from .nearest import NearestRow
from .scaling import recording_steps, scaled_space

MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
# Links of every order of magnitude would otherwise carry thresholds out of floating point.
_MAX_SPREAD = 10.0
# The longest links may be those of outliers, so they never count as ordinary.
_ORDINARY_SHARE = 0.95


class LinkSizes(NamedTuple):
    """The median link between the distinct rows, and the interquartile range of the log links."""

    n_distinct: int
    typical: float
    spread: float


class LinkedRows:
    """The rows of `X` in a space, with their spanning tree.

    A row's *merge height* is the least threshold at which its cluster has a given size.
    """

    def __init__(self, X: Floats, scale: bool, exact: bool | None) -> None:
        check_shape(
            "ThresholdGraph",
            X.shape,
            fewest_rows=2,
            most_rows=MAX_ROWS,
            most_columns=MAX_COLUMNS,
            most_cells=MAX_CELLS,
        )
        n_columns = X.shape[1]
        # Even centring would round, and could move a distance that equals T to its other side.
        unchanged = ColumnSpace(np.zeros(n_columns), np.ones(n_columns))
        steps = recording_steps(X)
        self.space = scaled_space(X, steps) if scale else unchanged
        self._step = float((steps / self.space.scale).max())
        self.tree = SpanningTree(self.space.transform(X), exact)

    @classmethod
    def of(
        cls, X: Floats, shared: SharedWork, scale: bool = True, exact: bool | None = None
    ) -> Self:
        """Return the linked rows of `X`, building the tree only if `shared` does not hold it."""
        return shared.get(("linked rows", scale, exact), lambda: cls(X, scale, exact))

    def merge_heights(self, min_sizes: Sequence[int], X: Floats | None = None) -> Floats:
        """Return heights, shape (n_rows, len(min_sizes)), of the table's rows or of those of `X`.

        A new row reaches a cluster through its nearest row, so a copy of a row gets its height.
        """
        heights = np.column_stack([self.tree.merge_heights(size) for size in min_sizes])
        if X is None:
            return heights
        distances, nearest = self.neighbours.nearest(self.space.transform(X))
        return np.maximum(heights.take(nearest, axis=0), distances[:, None])

    @cached_property
    def link_sizes(self) -> LinkSizes:
        """What ordinary links look like, judged by quartiles so that outliers have no say."""
        lengths = self.tree.links.lengths[self.tree.links.lengths > 0]
        if not len(lengths):
            return LinkSizes(1, 1.0, 1.0)
        # Rows one recording step apart are neighbours, however dense each layer of the lattice is.
        # Only the longer links then show how rows thin out, so the upper quartile is theirs.
        within_step = np.mean(lengths <= self._step * 1.001)
        shares = [0.25, 0.5, min(0.75 + within_step / 4, _ORDINARY_SHARE)]
        lower, median, upper = np.quantile(lengths, shares, method="lower").clip(self._step)
        # Rounded values give links of equal length. Rows scattered at random vary this much.
        spread = max(math.log(upper / lower), 1.3 / self.tree.n_varying_columns**0.75)
        return LinkSizes(len(lengths) + 1, float(median), min(spread, _MAX_SPREAD))

    @cached_property
    def neighbours(self) -> NearestRow:
        """A search among all the rows."""
        return NearestRow(self.tree.points)
