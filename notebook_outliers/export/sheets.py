"""DataFrames as CSV and Excel files in which text can never run as a formula."""

import codecs
import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._numeric import progress
from .._numeric.arrays import row_blocks
from ..reading.sources import distinct_names
from .frames import only_counts

EXCEL_ROWS = 1_048_575
_EXCEL_CHARACTERS = 32_767
_EXCEL_WHOLE = 10**15
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^[+-]?[\d.,]*([eE][+-]?\d+)?%?$"
_DAY_ZERO = np.datetime64("1899-12-30")


def _columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the columns to write, led by the index unless that only counts the rows."""
    index = frame.index
    levels = [] if only_counts(index) else list(map(index.get_level_values, range(index.nlevels)))
    titles = ["row" if level.name is None else level.name for level in levels]
    # Naming the index last lets the user's columns keep their names.
    names = distinct_names([*frame.columns, *titles])
    names = names[frame.shape[1] :] + names[: frame.shape[1]]
    cells = [*(pd.Series(level) for level in levels), *(cells for _, cells in frame.items())]
    return dict(zip(names, cells, strict=True))


def _defused(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _for_csv(cells: pd.Series) -> pa.Array:
    if cells.dtype.kind in "iufb" and not isinstance(cells.dtype, pd.SparseDtype):
        return pa.array(cells.astype(np.float32) if cells.dtype == np.float16 else cells)
    text = cells
    if cells.dtype == object:
        text = cells.map(str, na_action="ignore")
    elif cells.dtype.kind in "Mm":
        text = cells.astype(str).where(cells.notna())
    return _defused(pa.array(text.astype("string[pyarrow]")))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return the frame as UTF-8 CSV."""
    columns = _columns(frame)
    names = _defused(pa.array(list(columns))).to_pylist()
    table = pa.table([_for_csv(cells) for cells in columns.values()], names=names)
    buffer = io.BytesIO()
    text = [pa.array(names), *(c for c in table.columns if pa.types.is_large_string(c.type))]
    # Excel takes a file for UTF-8 only if it starts with this mark.
    if not all(pc.all(pc.string_is_ascii(cells), min_count=0).as_py() for cells in text):
        buffer.write(codecs.BOM_UTF8)
    with pyarrow.csv.CSVWriter(buffer, table.schema) as writer:
        for block in row_blocks(len(table), 2):
            progress.checkpoint("Writing CSV", block.start / len(table))
            writer.write_table(table[block])
    return buffer.getvalue()


def workbook_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """Return an .xlsx workbook with a sheet per frame."""
    import xlsxwriter

    if (n_rows := max(map(len, sheets.values()))) > EXCEL_ROWS:
        raise ValueError(
            f"The table has {n_rows:,} rows, and a worksheet holds {EXCEL_ROWS:,}. Export CSV."
        )
    buffer = io.BytesIO()
    # Streaming rows keeps memory level, at the price of writing them strictly in order.
    with xlsxwriter.Workbook(buffer, {"constant_memory": True, "use_zip64": True}) as workbook:
        for title, frame in sheets.items():
            _write_sheet(workbook, title, _columns(frame), len(frame))
    return buffer.getvalue()


def _write_sheet(workbook: Any, title: str, columns: dict[str, pd.Series], n_rows: int) -> None:
    sheet = workbook.add_worksheet(title)
    heading = workbook.add_format({"bold": True, "bg_color": "#E8EEF5", "bottom": 1})
    for j, (name, cells) in enumerate(columns.items()):
        sheet.write_string(0, j, name, heading)
        longest = 10
        if cells.dtype.kind not in "iufb":
            longest = max((len(str(cell)) for cell in cells.iloc[:200]), default=0)
        width = 90 if name.endswith("reason") else min(max(len(name) + 3, longest + 1), 90)
        sheet.set_column(j, j, width)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, n_rows, len(columns) - 1)
    for block in row_blocks(n_rows, len(columns)):
        progress.checkpoint("Writing Excel", block.start / n_rows)
        typed = [_for_excel(workbook, sheet, cells.iloc[block]) for cells in columns.values()]
        writers = list(enumerate(write for write, _ in typed))
        rows = zip(*(values for _, values in typed), strict=True)
        for i, row in enumerate(rows, start=block.start + 1):
            for (j, write), value in zip(writers, row, strict=True):
                if value is not None:
                    write(i, j, value)


def _for_excel(workbook: Any, sheet: Any, cells: pd.Series) -> tuple[Callable[..., Any], list[Any]]:
    """Return one way to write a column's cells, and those cells with None for the empty."""
    write: Callable[..., Any] = partial(_write_any, sheet)
    if cells.dtype.kind == "M":
        moments = pd.DatetimeIndex(cells).tz_localize(None).as_unit("us").to_numpy()
        days = pd.Series((moments - _DAY_ZERO) / np.timedelta64(1, "D"))
        # Excel has no dates before March 1900, so those are written as text.
        if not (days < 61).any():
            timed = (days % 1 > 0).any()
            style = {"num_format": "yyyy-mm-dd hh:mm:ss" if timed else "yyyy-mm-dd"}
            write, cells = partial(sheet.write_number, cell_format=workbook.add_format(style)), days
    elif cells.dtype.kind == "b":
        write = sheet.write_boolean
    elif cells.dtype.kind in "iuf" and not (cells.astype(float).abs() >= _EXCEL_WHOLE).any():
        write = sheet.write_number
    return write, cells.to_numpy(dtype=object, na_value=None).tolist()


def _write_any(sheet: Any, row: int, column: int, value: Any) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif (isinstance(value, float) and np.isfinite(value)) or (
        isinstance(value, int) and abs(value) < _EXCEL_WHOLE
    ):
        sheet.write_number(row, column, value)
    elif text := str(value):
        if len(text) > _EXCEL_CHARACTERS:
            raise ValueError(
                f"Row {row} has {len(text):,} characters in column {column + 1}, and an Excel "
                f"cell holds {_EXCEL_CHARACTERS:,}. Export CSV."
            )
        # The writer takes text in <r> tags for markup of its own.
        sheet.write_string(row, column, f" {text}" if text.startswith("<r>") else text)
