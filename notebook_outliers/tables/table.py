"""A user's table, and the matrix of its measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._numeric.arrays import Floats, Ints, row_blocks
from ..messages.wording import agree, count, listing
from ..reading import SavedTable, TableFile
from .choice import Choices
from .columns import Column
from .read_only import ReadOnlyList
from .roles import ROW_NUMBERS, Role, guess_role
from .row_names import RowNames


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table made ready for a detector. A *position* counts the rows of `frame` from 0.

    Attributes
    ----------
    frame : DataFrame
        Every row and column, on the input's index, under distinct string names.
    source : DataFrame
        The same data under the input's own column labels.
    columns : list of str
        The columns that are measured.
    matrix : ndarray of float64, shape (n_rows, n_columns)
        Their values at every position, NaN where missing or infinite. It is read-only.
    notes : tuple of str
        Whatever was set aside or adapted.
    parsed : mapping of str to Column
        Every column, with its values as numbers and as levels.
    roles : mapping of str to str
        For every column, one of `ROLES`.
    choices : Choices
        What the user said about the columns.
    saved : SavedTable or None
        The cells of the file that the table was read from, as they were saved.
    """

    frame: pd.DataFrame
    source: pd.DataFrame
    columns: list[str]
    matrix: Floats
    notes: tuple[str, ...]
    parsed: Mapping[str, Column]
    roles: Mapping[str, Role]
    choices: Choices
    saved: SavedTable | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", ReadOnlyList(self.columns))

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Table: {count(len(self), 'row')}, measuring {listing(self.columns) or 'nothing'}>"

    @property
    def origin(self) -> TableFile | None:
        """The file that the table was read from."""
        return self.saved.file if self.saved else None

    @property
    def candidates(self) -> list[str]:
        """The columns that have an order, and so can be measured or plotted."""
        return [n for n, c in self.parsed.items() if c.kind != "text" or n in self.columns]

    def with_role(self, *roles: Role) -> list[str]:
        """Return the names of the columns that have one of these roles."""
        return [name for name, role in self.roles.items() if role in roles]

    def values(self, column: str) -> Floats:
        """Return a float64 for every row of the frame, NaN where missing or infinite."""
        values = self.parsed[column].values()
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values

    def write(self, column: str, value: float) -> str:
        """Write one of `values(column)` with the column's own digits, or as a date."""
        return self.parsed[column].write(value)

    def checked(self, positions: ArrayLike) -> Ints:
        """Return positions as an array, refusing any that the table does not have."""
        given = np.atleast_1d(np.asarray(positions))
        if given.size and given.dtype.kind not in "iu":
            raise TypeError(f"Positions are whole numbers, not {given.dtype} such as {given[0]}.")
        if len(outside := given[(given < 0) | (given >= len(self))]):
            raise IndexError(
                f"There is no row at position {outside[0]}: they run from 0 to {len(self) - 1}."
            )
        return given.astype(np.intp, copy=False)

    def row_names(self, positions: ArrayLike) -> list[str]:
        """Return what to call each row: its name or ID, or else "line 14" or "row 12"."""
        return self._row_names(self.checked(positions))

    @cached_property
    def _row_names(self) -> RowNames:
        return RowNames(self.frame, self.name_column, self.saved)

    @cached_property
    def name_column(self) -> str | None:
        """The first label column whose values tell the rows apart, if there is one.

        Mere row numbers are the last resort.
        """
        numbering = None
        for name in self.with_role("identifier"):
            column = self.parsed[name]
            sample = column.cells.iloc[:2000]
            if sample.nunique() < 0.95 * len(sample):
                continue
            if column.kind == "text":
                return name
            if name.startswith("Unnamed"):
                continue
            if guess_role(column) != ROW_NUMBERS:
                return name
            numbering = numbering or name
        return numbering

    def why_unscored(self, positions: ArrayLike) -> list[str]:
        """Return the reason that each of these rows could not be scored."""
        positions = self.checked(positions)
        columns = [self.parsed[name] for name in self.columns]
        if not columns:
            return ["Not scored: every category and date is missing"] * len(positions)
        states = np.empty((len(positions), len(columns)), dtype=np.uint8)
        for j, column in enumerate(columns):
            values = column.values()[positions]
            states[:, j] = np.isnan(values) + 2 * np.isinf(values)
        patterns = states.view(f"V{len(columns)}").ravel()
        _, first, inverse = np.unique(patterns, return_index=True, return_inverse=True)
        sentences = [_gap_sentence(columns, states[i], -1) for i in first]
        reasons = [sentences[i] for i in inverse]
        worded = [at for column in columns for at in (*column.strays, *column.censored.positions)]
        for i in np.flatnonzero(np.isin(positions, worded)):
            reasons[i] = _gap_sentence(columns, states[i], int(positions[i]))
        return reasons


def _gap_sentence(columns: Sequence[Column], states: Ints, position: int) -> str:
    strays = [c for c in columns if position in c.strays]
    parts = [f'{c.name} is "{c.strays[position]}", not {c.expects}' for c in strays]
    bounded = [column for column in columns if position in column.censored.positions]
    parts += [f"{column.name} is only a bound" for column in bounded]
    for state, word in ((1, "missing"), (2, "infinite")):
        names = [c.name for c, s in zip(columns, states, strict=True) if s == state]
        names = [name for name in names if all(name != c.name for c in strays + bounded)]
        if len(names) == len(columns) > 1:
            parts.append(f"every measurement is {word}")
        elif names:
            parts.append(agree(names, f"is {word}", f"are {word}"))
    return "Not scored: " + "; ".join(parts)


def gather(columns: Sequence[Column], n_rows: int) -> Floats:
    """Return the columns side by side, with NaN for whatever is not finite."""
    vectors = [column.values() for column in columns]
    matrix = np.empty((n_rows, len(columns)))
    for block in row_blocks(n_rows, max(len(columns), 1)):
        for j, vector in enumerate(vectors):
            matrix[block, j] = vector[block]
        matrix[block][np.isinf(matrix[block])] = np.nan
    matrix.flags.writeable = False
    return matrix
