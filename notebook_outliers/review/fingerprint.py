"""What a review records of a table and of its rows, so as to know them again."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from .._numeric.arrays import Ints, Mask
from ..tables import Table
from .digests import Digests, cell_digests, mixed, value_digests
from .entries import BLANK, Entry

# Rows that were not decided on are recorded too: they show a table to be related, or reordered.
SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_MOST_CORRECTIONS_TO_COMBINE = 4


@dataclass(frozen=True)
class TableRecord:
    """A table as a whole. Its `key` column names the rows, perhaps by merely `counting` them."""

    rows: int
    columns: tuple[str, ...]
    key: str | None
    counting: bool
    sha256: str

    @property
    def content(self) -> list[str]:
        """The columns that belong to a row wherever it stands. Row numbers can be dealt anew."""
        return [name for name in self.columns if not (self.counting and name == self.key)]


@dataclass(frozen=True, eq=False)
class RowRecords:
    """Some rows of `table`, in the order of their positions.

    `cells` has a digest for each row and column. `twins` counts the table's rows that could be
    taken for each one, itself included, and `shares_key` says whether another had its key.
    """

    table: TableRecord
    positions: Ints
    cells: Digests
    twins: Ints
    shares_key: Mask
    entries: Sequence[Entry]
    names: Sequence[str]

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: Ints) -> "RowRecords":
        """Return some of the records, by their place among these."""
        arrays = self.positions[rows], self.cells[rows], self.twins[rows], self.shares_key[rows]
        entries, names = [self.entries[row] for row in rows], [self.names[row] for row in rows]
        return RowRecords(self.table, *arrays, entries, names)

    def column(self, name: str) -> Digests:
        return self.cells[:, self.table.columns.index(name)]

    def guises(self, columns: Sequence[str]) -> tuple[Ints, Digests]:
        """Return each digest that a row may have over `columns`, and which row it is of.

        A row with corrections may come back with any of them made.
        """
        digests = row_digests((self.column(name) for name in columns), len(self))
        places = {name: self.table.columns.index(name) for name in columns}
        corrected = [
            (row, corrections)
            for row, entry in enumerate(self.entries)
            if (corrections := [c for c in entry.corrections if c.column in places])
        ]
        values = [v for _, each in corrected for c in each for v in (c.old, c.new)]
        digest = iter(value_digests(values).tolist() if values else ())
        owners, variants = [], []
        for row, corrections in corrected:
            pairs = [(next(digest), next(digest)) for _ in corrections]
            few = len(pairs) <= _MOST_CORRECTIONS_TO_COMBINE
            for choice in product(*pairs) if few else zip(*pairs, strict=True):
                variant = self.cells[row].copy()
                variant[[places[c.column] for c in corrections]] = choice
                owners.append(row)
                variants.append(variant)
        if not owners:
            return np.arange(len(self)), digests
        cells = np.array(variants)
        further = row_digests((cells[:, place] for place in places.values()), len(cells))
        found = {"row": np.append(np.arange(len(self)), owners), "as": np.append(digests, further)}
        distinct = pd.DataFrame(found).drop_duplicates()
        return distinct["row"].to_numpy(), distinct["as"].to_numpy()


def row_digests(columns: Iterable[Digests], n_rows: int) -> Digests:
    """Fold the digests of several columns into one for each row."""
    digests = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        digests = mixed(digests + np.uint64(1)) ^ column
    return digests


class RowIndex:
    """Finds the rows of a table that have a given digest."""

    def __init__(self, digests: Digests) -> None:
        self._order = np.argsort(digests, kind="stable")
        self._sorted = digests[self._order]

    def counts(self, digests: Digests) -> Ints:
        """Return how many rows have each digest."""
        first = np.searchsorted(self._sorted, digests)
        return np.searchsorted(self._sorted, digests, "right") - first

    def nth(self, digests: Digests, n: Ints | int = 0) -> Ints:
        """Return the position of the `n`th row with each digest, where there is such a row."""
        return self._order.take(np.searchsorted(self._sorted, digests) + n, mode="clip")


class Fingerprint:
    """The digests of a table that is at hand. The work for the whole table is done once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._samples: dict[int, RowRecords] = {}

    @cached_property
    def columns(self) -> dict[str, pd.Series]:
        """The table's columns, after the levels of an index that does more than number the rows."""
        frame, index = self.table.frame, self.table.frame.index
        columns = dict(frame.items())
        if index.names == [None] and index.dtype.kind in "iu":
            return columns
        names = [f"(index {n})" if x is None else str(x) for n, x in enumerate(index.names)]
        levels = {name: pd.Series(index.get_level_values(n)) for n, name in enumerate(names)}
        return levels | columns

    @cached_property
    def _key(self) -> str | None:
        index = self.table.frame.index
        labelled = len(self.columns) == self.table.frame.shape[1] + 1 and index.is_unique
        return next(iter(self.columns)) if labelled else self.table.name_column

    def counts_rows(self, name: str) -> bool:
        """Whether a column holds each whole number of some range once."""
        cells = self.columns[name]
        if cells.dtype.kind not in "iuf" or cells.hasnans:
            return False
        return bool(float(cells.max()) - float(cells.min()) == len(cells) - 1 and cells.is_unique)

    @cached_property
    def _whole(self) -> tuple[TableRecord, RowIndex]:
        key, n_rows = self._key, len(self.table)
        counting = key is not None and self.counts_rows(key)
        whole = hashlib.sha256()

        def content() -> Iterable[Digests]:
            for name, cells in self.columns.items():
                digests = cell_digests(cells)
                whole.update(digests.astype("<u8", copy=False).data)
                if not (counting and name == key):
                    yield digests

        index = RowIndex(row_digests(content(), n_rows))
        return TableRecord(n_rows, tuple(self.columns), key, counting, whole.hexdigest()), index

    @property
    def record(self) -> TableRecord:
        return self._whole[0]

    @cached_property
    def _by_key(self) -> RowIndex:
        return self._indexed([self._key] if self._key else [])

    def index(self, columns: Sequence[str]) -> RowIndex:
        """Return an index of the rows by their cells in `columns`."""
        if list(columns) == self.record.content:
            return self._whole[1]
        return self._by_key if list(columns) == [self._key] else self._indexed(columns)

    def _indexed(self, columns: Sequence[str]) -> RowIndex:
        digests = (cell_digests(self.columns[name]) for name in columns)
        return RowIndex(row_digests(digests, len(self.table)))

    def cells(self, positions: Ints, columns: Sequence[str]) -> Digests:
        """Return the digests of these rows' cells, shape (n_rows, n_columns)."""
        digests = np.empty((len(positions), len(columns)), dtype=np.uint64)
        for j, name in enumerate(columns):
            digests[:, j] = cell_digests(self.columns[name].take(positions))
        return digests

    def sample(self, size: int) -> RowRecords:
        """Return the first row, the last, and up to `size` from all over the table."""
        n_rows = len(self.table)
        size = min(n_rows, size, _SAMPLE_CELLS // len(self.columns) + 8)
        if size not in self._samples:
            rows = np.random.default_rng(0).choice(n_rows, size, False)
            self._samples[size] = self.describe(np.union1d(rows, [0, n_rows - 1]), {})
        return self._samples[size]

    def describe(self, positions: Ints, entries: Mapping[int, Entry]) -> RowRecords:
        """Return the records of these rows."""
        table = self.record
        rows = RowRecords(
            table,
            positions,
            self.cells(positions, table.columns),
            np.zeros(len(positions), dtype=np.intp),
            np.zeros(len(positions), dtype=bool),
            [entries.get(position, BLANK) for position in positions.tolist()],
            self.table.row_names(positions),
        )
        owners, digests = rows.guises(table.content)
        np.add.at(rows.twins, owners, self.index(table.content).counts(digests))
        if table.key is not None and not table.counting:
            keys = row_digests([rows.column(table.key)], len(rows))
            rows.shares_key[:] = self._by_key.counts(keys) > 1
        return rows
