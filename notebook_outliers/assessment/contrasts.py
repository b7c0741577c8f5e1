"""Find the rows against which an odd value shows its fault best, and their true range."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from ..findings.values import Contrast, LevelRows, NearRows, OrdinaryRows, RestOfRow
from ..tables import Table
from ..tables.columns import Column
from .peers import thinned

# A range of fewer rows than this would exclude many a right value.
_FEWEST_ROWS = 5
_MOST_NEAR_ROWS = 200
# A narrower comparison is harder to read, so it must show the fault this much more clearly.
_CLEARER = 3.0
_SAMPLE_ROWS = 4000

# The order of a column outlasts any verdict, so moving a control does not sort again.
_orders: WeakKeyDictionary[Column, Ints] = WeakKeyDictionary()


class Comparer:
    """Sets values against the `ordinary` rows of a table, which may be a reference."""

    def __init__(
        self, table: Table, ordinary: Mask, by: Sequence[str] = (), is_reference: bool = False
    ) -> None:
        self._table, self._ordinary, self._by = table, ordinary, by
        self._is_reference = is_reference
        self._values: dict[str, Floats] = {}
        self._ranges: dict[tuple[str, ...], tuple[float, float]] = {}
        self._middles: dict[str, tuple[float, float]] = {}
        self._categories: dict[str, str | None] = {}

    def contrast(
        self,
        table: Table,
        position: int,
        column: str,
        partner: str | None = None,
        expected: Sequence[float] = (np.nan, np.nan),
    ) -> Contrast:
        """Return the simplest comparison that shows the value clearly out of range.

        `partner` is the column that best predicts it, and `expected` a model's range for it.
        """
        value = float(table.matrix[position, table.columns.index(column)])
        plain = Contrast(column, value, in_reference=self._is_reference)
        best, best_clarity = plain, 0.0
        for candidate in self._candidates(table, position, plain, partner):
            if (clarity := _clarity(candidate)) > _CLEARER * best_clarity:
                best, best_clarity = candidate, clarity
            if best_clarity * _CLEARER > 1:
                break
        if best.among is not None:
            return best
        low, high = self._as_recorded(column, *expected)
        if value < low or value > high:
            return replace(plain, low=low, high=high, among=RestOfRow())
        low, high = self._middle(column)
        if value < low or value > high:
            return replace(plain, low=low, high=high, among=OrdinaryRows(0.98))
        return plain

    def plainest_against(
        self, table: Table, position: int, category: str, level: str
    ) -> Contrast | None:
        """Return the number of a row that lies farthest outside the range of its level, if any."""
        among = LevelRows(category, level)
        contrasts = [
            Contrast(name, value, *self.range_of(name, category, level), among, self._is_reference)
            for name, value in zip(table.columns, table.matrix[position].tolist(), strict=True)
        ]
        return max(filter(_clarity, contrasts), key=_clarity, default=None)

    def _candidates(
        self, table: Table, position: int, plain: Contrast, partner: str | None
    ) -> Iterator[Contrast]:
        column = plain.column
        whole = self.range_of(column)
        everyone = replace(plain, low=whole[0], high=whole[1], among=OrdinaryRows())
        of_level = []
        if (category := self._category_for(column)) in table.parsed and category is not None:
            levels = table.parsed[category].levels
            if (code := levels.codes[position]) >= 0:
                level = str(levels.names[code])
                low, high = self.range_of(column, category, level)
                of_level = [replace(plain, low=low, high=high, among=LevelRows(category, level))]
        yield from (*of_level, everyone)
        if partner is not None:
            own = float(table.matrix[position, table.columns.index(partner)])
            if not np.isnan(own):
                yield self._near(plain, partner, own)

    def range_of(self, column: str, category: str = "", level: str = "") -> tuple[float, float]:
        """Return the least and the greatest ordinary value, in all rows or those of one level."""
        key = (column, category, level)
        if key not in self._ranges:
            values = self._ordinary_values(column)
            if category:
                levels = self._table.parsed[category].levels
                names = list(levels.names)
                values = values[levels.codes == (names.index(level) if level in names else -2)]
            self._ranges[key] = _range(values, _FEWEST_ROWS if category else 1)
        return self._ranges[key]

    def _ordinary_values(self, column: str) -> Floats:
        if column not in self._values:
            self._values[column] = np.where(self._ordinary, self._column(column), np.nan)
        return self._values[column]

    def _column(self, name: str) -> Floats:
        return self._table.matrix[:, self._table.columns.index(name)]

    def _near(self, plain: Contrast, partner: str, own: float) -> Contrast:
        keys, parsed = self._column(partner), self._table.parsed[partner]
        if (order := _orders.get(parsed)) is None:
            order = _orders[parsed] = np.argsort(keys)[: np.count_nonzero(~np.isnan(keys))]
        values = self._ordinary_values(plain.column)

        def rank(key: float, side: str) -> int:
            return _rank(keys, order, key, side == "right")

        size = int(np.clip(np.sqrt(len(order)), 2 * _FEWEST_ROWS, _MOST_NEAR_ROWS))
        middle = rank(own, "left")
        around = order[max(middle - 2 * size, 0) : middle + 2 * size]
        around = keys[around[~np.isnan(values[around])]]
        nearest = around[np.argsort(np.abs(around - own), kind="stable")[:size]]
        if len(nearest) < _FEWEST_ROWS:
            return plain
        first, last = self._as_recorded(partner, min(nearest.min(), own), max(nearest.max(), own))
        low, high = _range(values[order[rank(first, "left") : rank(last, "right")]], _FEWEST_ROWS)
        return replace(plain, low=low, high=high, among=NearRows(partner, own, first, last))

    def _as_recorded(self, column: str, low: float, high: float) -> tuple[float, float]:
        """Widen a range to the column's own digits, so that it means what is printed."""
        if np.isnan(low):
            return low, high
        unit = 10.0 ** self._table.parsed[column].decimals
        ends = np.floor(low * unit + 1e-6) / unit, np.ceil(high * unit - 1e-6) / unit
        return float(min(ends[0], low)), float(max(ends[1], high))

    def _middle(self, column: str) -> tuple[float, float]:
        if column not in self._middles:
            values = self._ordinary_values(column)
            values = np.sort(values[~np.isnan(values)])
            tail = len(values) // 100
            self._middles[column] = _range(values[tail : len(values) - tail], 1)
        return self._middles[column]

    def _category_for(self, column: str) -> str | None:
        """Return the category that explains most of a column's variance, if any does much."""
        if column not in self._categories:
            values = self._column(column)[self._sample]
            present = ~np.isnan(values)
            ranks = np.argsort(np.argsort(values[present], kind="stable")).astype(float)
            shares = {
                name: _explained(
                    ranks, self._table.parsed[name].levels.codes[self._sample][present]
                )
                for name in self._table.with_role("category")
            }
            telling = [name for name, share in shares.items() if share > 0.1]
            best = max(telling, key=shares.__getitem__, default=None)
            self._categories[column] = self._by[0] if len(self._by) == 1 else best
        return self._categories[column]

    @cached_property
    def _sample(self) -> Ints:
        return thinned(np.flatnonzero(self._ordinary), _SAMPLE_ROWS)


def _rank(keys: Floats, order: Ints, key: float, after: bool) -> int:
    """Bisect through `order`, since `np.searchsorted` would first copy a whole column."""
    return (bisect_right if after else bisect_left)(order, key, key=keys.__getitem__)


def _range(values: Floats, fewest: int) -> tuple[float, float]:
    if len(values) - np.count_nonzero(np.isnan(values)) < fewest:
        return np.nan, np.nan
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _clarity(contrast: Contrast) -> float:
    """Return how far the value lies outside the range, in widths of the range."""
    beyond = max(contrast.low - contrast.value, contrast.value - contrast.high)
    width = contrast.high - contrast.low
    return 0.0 if not beyond > 0 else beyond / width if width else np.inf


def _explained(values: Floats, codes: Ints) -> float:
    """Return the share of variance between levels, less what so many levels explain by chance."""
    sizes = np.bincount(codes + 1)
    n_levels = np.count_nonzero(sizes)
    if len(values) < _FEWEST_ROWS * max(n_levels, 1):
        return 0.0
    centred = values - values.mean()
    between = (np.bincount(codes + 1, centred) ** 2 / np.maximum(sizes, 1)).sum()
    return 1 - (1 - between / (centred @ centred)) * len(values) / (len(values) - n_levels)
