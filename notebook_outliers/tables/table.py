"""A user's table, and the matrix of its measurements."""

import difflib
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._numeric.arrays import Floats, Ints, row_blocks
from ..messages.wording import agree, count, listing
from ..reading.files import TableFile
from ..reading.sources import as_frame, check_size, distinct_names
from . import roles
from .choice import choose_measurements
from .columns import Column, interpret
from .read_only import ReadOnlyList

_UNITS = {
    "date": "is measured in days.",
    "text": "is text, so its categories were numbered, in their order or the commonest first.",
}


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
    origin : TableFile or None
        The file that the table was read from.
    """

    frame: pd.DataFrame
    source: pd.DataFrame
    columns: list[str]
    matrix: Floats
    notes: tuple[str, ...]
    parsed: Mapping[str, Column]
    origin: TableFile | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", ReadOnlyList(self.columns))

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Table: {count(len(self), 'row')}, measuring {listing(self.columns)}>"

    @property
    def candidates(self) -> list[str]:
        """The columns that have an order, and so can be measured or plotted."""
        return [n for n, c in self.parsed.items() if c.kind != "text" or n in self.columns]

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
        """Return what to call each row: its name or ID if the table has one, or "row 12"."""
        positions = self.checked(positions)
        labels = self.frame.index[positions]
        if self.frame.index.dtype.kind not in "iu":
            return [", ".join(map(str, x)) if isinstance(x, tuple) else _text(x) for x in labels]
        names = [f"row {label}" for label in labels]
        if (column := self.name_column) is None:
            return names
        prefix = "" if self.parsed[column].kind == "text" else f"{column} "
        cells = self.frame[column].iloc[positions]
        return [n if pd.isna(c) else prefix + _text(c) for n, c in zip(names, cells, strict=True)]

    @cached_property
    def name_column(self) -> str | None:
        """The first label column whose values tell the rows apart, if there is one.

        Mere row numbers are the last resort.
        """
        numbering = None
        for name, column in self.parsed.items():
            if name in self.columns or column.kind not in ("text", "number"):
                continue
            sample = column.cells.iloc[:2000].astype("string")
            if sample.nunique() < 0.95 * len(sample) or sample.str.len().mean() > 40:
                continue
            if column.kind == "text":
                return name
            if name.startswith("Unnamed"):
                continue
            values = column.values()
            role = roles.label_role(name, values[np.isfinite(values)])
            if role == roles.IDENTIFIER:
                return name
            if role == roles.ROW_NUMBER:
                numbering = numbering or name
        return numbering

    def why_unscored(self, positions: ArrayLike) -> list[str]:
        """Return the reason that each of these rows could not be scored."""
        positions = self.checked(positions)
        columns = [self.parsed[name] for name in self.columns]
        states = np.empty((len(positions), len(columns)), dtype=np.uint8)
        for j, column in enumerate(columns):
            values = column.values()[positions]
            states[:, j] = np.isnan(values) + 2 * np.isinf(values)
        patterns = states.view(f"V{len(columns)}").ravel()
        _, first, inverse = np.unique(patterns, return_index=True, return_inverse=True)
        sentences = [_gap_sentence(columns, states[i], -1) for i in first]
        reasons = [sentences[i] for i in inverse]
        worded = [position for column in columns for position in column.strays]
        for i in np.flatnonzero(np.isin(positions, worded)):
            reasons[i] = _gap_sentence(columns, states[i], int(positions[i]))
        return reasons


def _text(label: Any) -> str:
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label).removesuffix(" 00:00:00")


def _gap_sentence(columns: Sequence[Column], states: Ints, position: int) -> str:
    strays = [c for c in columns if position in c.strays]
    parts = [f'{c.name} is "{c.strays[position]}", not a number' for c in strays]
    for state, word in ((1, "missing"), (2, "infinite")):
        names = [c.name for c, s in zip(columns, states, strict=True) if s == state]
        names = [name for name in names if all(name != c.name for c in strays)]
        if len(names) == len(columns) > 1:
            parts.append(f"every measurement is {word}")
        elif names:
            parts.append(agree(names, f"is {word}", f"are {word}"))
    return "Not scored: " + "; ".join(parts)


def prepare(
    data: Any,
    columns: Iterable[Hashable] | Hashable | None = None,
    *,
    exclude: Iterable[Hashable] = (),
) -> Table:
    """Choose the measurements of a table and gather them in a matrix.

    Parameters
    ----------
    data : DataFrame, array, path, TableFile or Table
        It is never changed. A `Table` is reused, which makes a change of columns quick.
    columns : list of column names, optional
        The columns to measure, whatever they hold. By default: all numbers that are not labels.
    exclude : list of column names
        Columns that must not be measured, such as the true labels.
    """
    exclude = list(exclude)
    if isinstance(data, Table):
        if columns is None and not exclude:
            return data
        source, frame, parsed, origin = data.source, data.frame, data.parsed, data.origin
        columns = data.columns if columns is None else columns
    else:
        data = TableFile(data) if isinstance(data, str | os.PathLike) else data
        # The name is enough, and lets go of an upload's bytes.
        origin = replace(data, source=data.path) if isinstance(data, TableFile) else None
        source = data.read() if origin else as_frame(data)
        check_size(len(source), source.shape[1] if columns is None else 1)
        frame = _under_distinct_names(source)
        parsed = {name: interpret(name, cells) for name, cells in frame.items()}
    if len(source) == 0:
        raise ValueError("The table has no rows.")

    barred = column_names(source, exclude)
    if columns is None:
        chosen, notes = choose_measurements([c for n, c in parsed.items() if n not in barred])
    else:
        chosen = [parsed[n].on_request() for n in column_names(source, columns) if n not in barred]
        parsed = {**parsed, **{column.name: column for column in chosen}}
        notes = [f"{c.name} {_UNITS[c.kind]}" for c in chosen if c.kind in _UNITS]
    if not chosen:
        hint = "Name the columns to measure with `columns=[...]`."
        raise ValueError(" ".join(["The table has no column of measurements.", *notes, hint]))
    check_size(len(source), len(chosen))
    table = Table(frame, source, [c.name for c in chosen], gather(chosen), (), parsed, origin)
    read = source.attrs.get("reading_notes", [])
    return replace(table, notes=(*read, *notes, *_notes_on_words(table)))


def prepare_like(source: pd.DataFrame, model: Table) -> Table:
    """Return further rows of the table that `model` sampled, measured in the same columns."""
    frame, parsed = _under_distinct_names(source), {}
    for name in model.columns:
        column = interpret(name, frame[name]).on_request()
        if column.kind == "text":
            column = interpret(name, pd.to_numeric(frame[name], errors="coerce"))
        parsed[name] = column
    return Table(frame, source, model.columns, gather(list(parsed.values())), (), parsed, None)


def _under_distinct_names(source: pd.DataFrame) -> pd.DataFrame:
    frame = source.copy(deep=False)
    frame.columns = pd.Index(distinct_names(source.columns))
    return frame


def column_names(source: pd.DataFrame, wanted: Iterable[Hashable] | Hashable) -> list[str]:
    """Return the name of each wanted column, given by its name or by its label in `source`."""
    names = distinct_names(source.columns)
    lookup: dict[Hashable, str] = dict(zip(source.columns[::-1], names[::-1], strict=True))
    lookup.update(zip(names, names, strict=True))
    single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
    labels: list[Any] = [wanted] if single else list(wanted)  # type: ignore[arg-type]
    for label in labels:
        if label not in lookup:
            close = difflib.get_close_matches(str(label), names, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"It has {listing(names)}."
            raise ValueError(f"The table has no column {label!r}. {advice}")
    return list(dict.fromkeys(lookup[label] for label in labels))


def gather(columns: Sequence[Column]) -> Floats:
    """Return the columns side by side, with NaN for whatever is not finite."""
    vectors = [column.values() for column in columns]
    matrix = np.empty((len(vectors[0]), len(columns)))
    for block in row_blocks(*matrix.shape):
        for j, vector in enumerate(vectors):
            matrix[block, j] = vector[block]
        matrix[block][np.isinf(matrix[block])] = np.nan
    matrix.flags.writeable = False
    return matrix


def _notes_on_words(table: Table) -> list[str]:
    notes = []
    for name in table.columns:
        if strays := table.parsed[name].strays:
            first = list(strays)[:3]
            places = zip(first, table.row_names(first), strict=True)
            cells = listing([f'"{strays[at]}" in {row}' for at, row in places], len(strays))
            notes.append(f"{name} holds text among its numbers: {cells}. The column is still used.")
    return notes
