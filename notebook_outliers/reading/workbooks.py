"""Excel and OpenDocument workbooks, cut into cells."""

import datetime
import io
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ..messages.wording import listing
from .assembly import Sheet
from .layout import HEAD_ROWS, find_layout
from .sources import check_size


def read_workbook(content: bytes, sheet: str | int | None, header: int | None) -> Sheet:
    """Return the cells below the header of one sheet: by default the first with numbers."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        name, rows = _choose_sheet(workbook, sheet)
    except CalamineError as error:
        raise ValueError(
            f"it is damaged, locked or not a workbook ({error}). Save it again as .xlsx or CSV"
        ) from None
    layout = find_layout([[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]], header)
    if len(rows) <= layout.start:
        raise ValueError("it has a header but no rows")
    columns = [_column(cells) for cells in zip(*rows[layout.start :], strict=True)]
    notes = layout.notes
    if sheet is None and len(names) > 1:
        others = listing([f'"{other}"' for other in names if other != name])
        notes = [f'Sheet "{name}" was read. Pass sheet= for {others}.', *notes]
    return Sheet(layout.names or [""] * len(columns), columns, notes)


def _choose_sheet(workbook: Any, wanted: str | int | None) -> tuple[str, list[list[Any]]]:
    names = workbook.sheet_names
    if wanted is None:
        shown = SheetVisibleEnum.Visible
        names = [about.name for about in workbook.sheets_metadata if about.visible == shown]
    elif wanted in names or wanted in range(len(names)):
        names = [wanted if isinstance(wanted, str) else names[wanted]]
    else:
        raise ValueError(f"it has no sheet {wanted!r}, only {listing([repr(n) for n in names])}")
    read = []
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        check_size(sheet.total_height, sheet.total_width, in_file=True)
        rows = sheet.to_python(skip_empty_area=False)
        # A cover sheet has a date or a version number at most.
        if sum(any(type(c) in (int, float) for c in row) for row in rows[:HEAD_ROWS]) >= 5:
            return name, rows
        read.append((name, rows))
    return max(read, key=lambda named: len(named[1]))


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return str(cell)


def _column(cells: tuple[Any, ...]) -> pa.ChunkedArray | pd.Series:
    """Return text as text, and leave alone the cells that the workbook has typed."""
    kinds = set(map(type, cells))
    if kinds == {str}:
        return pa.chunked_array([cells], pa.large_string())
    if kinds <= {int, float}:
        return pd.Series(np.array(cells, dtype=np.float64))
    values = [None if isinstance(cell, str) and not cell.strip() else cell for cell in cells]
    if set(map(type, values)) <= {datetime.date, datetime.datetime, type(None)}:
        return pd.Series(np.array(values, dtype="datetime64[us]"))
    return pd.Series(values, dtype=object)
