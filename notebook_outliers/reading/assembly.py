"""From the cells of a sheet to a DataFrame with numbers where the file meant numbers."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._numeric import progress
from .._numeric.arrays import Ints
from ..messages.remedies import Refusal, Remedy
from .conversion import Pending, convert
from .footers import record_rows
from .layout import NO_ROWS
from .number_formats import with_shown_zeros
from .numbers import AmbiguousNumbers, NumberText
from .sheet import Cells, Sheet
from .sources import distinct_names


class Assembled(NamedTuple):
    """The rows of a sheet that are records: their view, their saved cells and their lines."""

    frame: pd.DataFrame
    cells: dict[str, Cells]
    lines: Ints
    mark: str | None
    all_names: list[str]
    formats: dict[str, pd.Categorical]


def assemble(sheet: Sheet, decimal: str | None) -> Assembled:
    named = any(sheet.names)
    names = distinct_names(sheet.names if named else range(1, len(sheet.names) + 1))
    cells, lines = dict(zip(names, sheet.columns, strict=True)), sheet.lines
    formats = {names[j]: column for j, column in sheet.formats.items()}
    frame, mark, units = _view(cells, formats, sheet, decimal, sheet.mark)
    unnamed = [name for name, given in zip(names, sheet.names, strict=True) if not given]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    cells = {name: cells[name] for name in frame}
    notes = [*sheet.notes, *units]
    rows = record_rows(frame, cells, notes) if cells else np.arange(0)
    if len(rows) == 0:
        raise Refusal(NO_ROWS)
    if len(rows) < len(frame):
        # A total or a remark has no say in what its column holds.
        del frame
        cells, lines = {name: _taken(column, rows) for name, column in cells.items()}, lines[rows]
        formats = {name: column[rows] for name, column in formats.items()}
        frame, mark, _ = _view(cells, formats, sheet, decimal, mark)
    frame.attrs["reading_notes"] = notes
    return Assembled(frame, cells, lines, mark, names, formats)


def _taken(cells: Cells, rows: Ints) -> Cells:
    if isinstance(cells, pd.Series):
        return cells.iloc[rows].reset_index(drop=True)
    return cells[: len(rows)] if rows[-1] == len(rows) - 1 else cells.take(rows)


def _view(
    cells: Mapping[str, Cells],
    formats: Mapping[str, pd.Categorical],
    sheet: Sheet,
    decimal: str | None,
    shown: str | None,
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """Return the frame, the decimal mark that most of it has, and notes on units."""
    typed = any(isinstance(c, pd.Series) and c.dtype != object and c.any() for c in cells.values())
    columns: dict[str, _Converted] = {}
    for name, saved in cells.items():
        progress.checkpoint("Reading the file", len(columns) / len(cells))
        column = convert(with_shown_zeros(saved, formats.get(name)), decimal or sheet.mark, typed)
        columns[name] = _resolved(column, decimal)
    marks = [mark for mark in (shown, *(column.mark for column in columns.values())) if mark]
    common = marks[0] if len(set(marks)) == 1 else None
    views = {
        name: column.cells.read(common or _safe_mark(name, column.cells.numbers, sheet))
        if isinstance(column.cells, Pending)
        else column.cells
        for name, column in columns.items()
    }
    units = [f'{n} was read without its unit, "{c.unit}".' for n, c in columns.items() if c.unit]
    mark = decimal or max(marks, key=marks.count, default=None)
    return pd.DataFrame(views, copy=False), mark, units


class _Converted(NamedTuple):
    cells: pd.Series | Pending
    mark: str | None = None
    unit: str = ""


def _resolved(column: pd.Series | Pending, decimal: str | None) -> _Converted:
    """Read a column at once unless it needs the others' decimal mark, which frees its text."""
    if not isinstance(column, Pending):
        return _Converted(column)
    numbers = column.numbers
    mark = decimal or numbers.own_mark()
    waits = mark is None and numbers.ambiguous.any()
    return _Converted(column if waits else column.read(mark or "."), mark, numbers.unit)


def _safe_mark(name: str, numbers: NumberText, sheet: Sheet) -> str:
    """Return the mark of a column that shows none, or else ask for it."""
    row = int(numbers.ambiguous.argmax())
    cell, digits = numbers.text[row].as_py(), numbers.digits[row].as_py()
    if sheet.preview.found.get("separator") == "," and "." in digits:
        return "."
    own, other = (".", ",") if "." in digits else (",", ".")
    raise AmbiguousNumbers(
        f'{name} has "{cell}" in line {sheet.lines[row]:,}, and nothing in the file shows whether '
        f'"{own}" marks decimals or thousands.',
        Remedy(f"if that is {digits.replace(own, '.')}", "decimal", own),
        Remedy(f"if it is {digits.replace(own, '')}", "decimal", other),
    )
