"""From the cells of a file to a DataFrame with numbers where the file meant numbers."""

import contextlib
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._numeric.arrays import Floats, Mask
from ..messages.wording import count
from .layout import empty_rows, without_footer
from .numbers import AmbiguousNumbers, NumberText
from .sources import distinct_names

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# In a column of words "None" and "-" may be answers, so fewer marks count as missing there.
_NO_TEXT = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT"])


class Sheet(NamedTuple):
    """Columns as a reader cut them, with the decimal mark that it saw in use, if any."""

    names: list[str]
    columns: list[pa.ChunkedArray | pd.Series]
    notes: list[str]
    mark: str | None = None
    comma_separated: bool = False


class _Pending(NamedTuple):
    """A column of numbers whose text waits for the decimal mark."""

    cells: pa.Array
    numbers: NumberText
    typed: Floats | None = None


def assemble(sheet: Sheet, decimal: str | None) -> pd.DataFrame:
    """Return the frame. A stray word stays in its cell, so that a report can quote it."""
    named = any(sheet.names)
    names = distinct_names(sheet.names if named else range(1, len(sheet.names) + 1))
    notes = list(sheet.notes)
    # Taking each column out of the sheet frees it as soon as it is converted.
    columns = {name: _examine(sheet.columns.pop(0)) for name in names}
    pending = {name: column for name, column in columns.items() if isinstance(column, _Pending)}
    marks = {column.numbers.own_mark() for column in pending.values()} | {sheet.mark}
    marks.discard(None)
    common_mark = marks.pop() if len(marks) == 1 else None
    for name, column in pending.items():
        mark = decimal or column.numbers.own_mark() or common_mark
        columns[name] = _numbers(column, mark or _safe_mark(name, column, sheet))
        if column.numbers.unit:
            notes.append(f'{name} was read without its unit, "{column.numbers.unit}".')
    frame = pd.DataFrame(columns, copy=False)
    unnamed = [name for name, given in zip(names, sheet.names, strict=True) if not given]
    frame = frame.drop(columns=[name for name in unnamed if frame[name].isna().all()])
    frame = _without_spacers(without_footer(frame, notes), notes)
    if frame.empty:
        raise ValueError("it has a header but no rows")
    if len(frame) < len(next(iter(columns.values()))):
        frame = pd.DataFrame({name: _settled(c) for name, c in frame.items()}, copy=False)
    frame.attrs["reading_notes"] = notes
    return frame


def _examine(column: pa.ChunkedArray | pd.Series) -> pd.Series | _Pending:
    if isinstance(column, pd.Series):
        return _examine_mixed(column) if column.dtype == object else _whole_if_possible(column)
    if not pa.types.is_large_string(column.type):
        return pd.Series(column.to_numpy(), copy=False)
    text = pc.utf8_trim_whitespace(column.combine_chunks())
    text = pc.if_else(pc.is_in(text, _NO_TEXT), None, text)
    if (numbers := NumberText.of(text)) is not None and not numbers.is_code():
        return _Pending(text, numbers)
    return _words(text)


def _examine_mixed(cells: pd.Series) -> pd.Series | _Pending:
    """A workbook column in which some cells are typed as numbers and some are not."""
    is_number = cells.map(type).isin([int, float]).to_numpy()
    if not is_number.any():
        return cells.infer_objects()
    typed = np.where(is_number, cells, np.nan).astype(np.float64)
    text = pa.array(cells.where(~is_number).astype("string"), pa.large_string())
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    numbers = NumberText.scan(text, typed)
    if 2 * np.count_nonzero(numbers.strays) < cells.count():
        return _Pending(text, numbers, typed)
    return cells.map(lambda c: int(c) if isinstance(c, float) and c.is_integer() else c)


def _words(text: pa.Array) -> pd.Series:
    first = text.drop_null()[:1].to_pylist()
    if first and _ISO_DATE.match(first[0]):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.timestamp("us")).to_pandas()
    if first and first[0].lower() in ("true", "false"):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.bool_()).to_pandas()
    return text.to_pandas()


def _safe_mark(name: str, column: _Pending, sheet: Sheet) -> str:
    """Return a mark for a column that shows none, provided that the choice changes nothing."""
    ambiguous = column.numbers.ambiguous
    if not ambiguous.any():
        return "."
    row = int(ambiguous.argmax())
    cell, digits = column.cells[row].as_py(), column.numbers.digits[row].as_py()
    if sheet.comma_separated and "." in digits:
        return "."
    own, other = (".", ",") if "." in digits else (",", ".")
    raise AmbiguousNumbers(
        f'{name} has "{cell}" in row {row + 1} of the data, and nothing in the file shows whether '
        f'"{own}" marks decimals or thousands. Pass decimal="{own}" to read_table if that is '
        f'{digits.replace(own, ".")}, or decimal="{other}" if it is {digits.replace(own, "")}'
    )


def _numbers(column: _Pending, mark: str) -> pd.Series:
    numbers = column.numbers
    values = numbers.values(mark)
    if column.typed is not None:
        values = np.where(np.isnan(column.typed), values, column.typed)
    if (worded := numbers.strays | numbers.censored).any():
        return _with_strays(values, column.cells, worded)
    if not (numbers.marked.any() or numbers.missing.any()):
        # IDs can have more digits than a float keeps.
        with contextlib.suppress(pa.ArrowInvalid):
            return numbers.digits.cast(pa.int64()).to_pandas()
    return _whole_if_possible(pd.Series(values))


def _with_strays(values: Floats, text: pa.Array, strays: Mask) -> pd.Series:
    cells = values.astype(object)
    cells[strays] = text.filter(strays).to_pylist()
    return pd.Series(cells, dtype=object)


def _whole_if_possible(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind != "f":
        return cells
    values = cells.to_numpy()
    whole = (values == np.rint(values)).all() and np.abs(values).max(initial=0) < 2**53
    return cells.astype(np.int64) if whole else cells


def _settled(cells: pd.Series) -> pd.Series:
    """Give a column the type that it would have had without the rows that were dropped."""
    return _whole_if_possible(cells.infer_objects()).reset_index(drop=True)


def _without_spacers(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Where records have labels, a row without even those is a gap and not a record.

    In a table of numbers alone it may be a record with every value missing, so it stays.
    """
    if all(dtype.kind in "if" for dtype in frame.dtypes):
        return frame
    if (empty := empty_rows(frame)).any():
        notes.append(f"Skipped {count(int(empty.sum()), 'empty row')}.")
        return frame[~empty]
    return frame
