"""Excel and OpenDocument workbooks, cut into cells."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from ..messages.remedies import Note, Refusal, Remedy
from ..messages.wording import listing
from . import content
from .extents import (
    Extent,
    address,
    is_small,
    other_extents,
    without_strays,
    worksheet_parts,
    xlsx_extent,
)
from .layout import HEAD_ROWS, NO_ROWS, find_layout, preview_of
from .number_formats import number_formats
from .numbers import looks_numeric
from .sheet import Preview, ReadingOptions, Sheet
from .sources import check_size

_DAMAGE = (CalamineError, BadZipFile, ParseError, ExpatError, KeyError, zlib.error, struct.error)
# A codebook is words and a summary is short, so the data are where the numbers are.
_WEIGHT_OF_WORDS = 0.1
# Of sheets alike, such as one a month, the first is read.
_COMPARABLE = 0.25


class _Workbook:
    """Loads no sheet before its extent is known to be safe."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._parts: dict[str, str] = {}
        self._extents: dict[str, Extent] = {}
        self.strays: dict[str, list[tuple[int, int]]] = {}
        if content.peek(stream, 2) == b"PK":
            self._archive = ZipFile(stream)
            content.check_unpacked(sum(member.file_size for member in self._archive.infolist()))
            self._parts = worksheet_parts(self._archive)
            for extent in other_extents(self._archive):
                extent.check()
        stream.seek(0)
        self._book = CalamineWorkbook.from_filelike(stream)
        self.names: list[str] = self._book.sheet_names

    def choose(self, wanted: str | int | None) -> str:
        if wanted is not None:
            if wanted in self.names or wanted in range(len(self.names)):
                return wanted if isinstance(wanted, str) else self.names[wanted]
            others = listing([repr(name) for name in self.names])
            raise Refusal(f"it has no sheet {wanted!r}, only {others}.")
        shown = SheetVisibleEnum.Visible
        names = [about.name for about in self._book.sheets_metadata if about.visible == shown]
        if len(names := names or self.names) == 1:
            return names[0]
        weights = np.array([self._weight(name) for name in names])
        return names[np.argmax(weights >= _COMPARABLE * weights.max())]

    def rows(self, name: str, n_rows: int | None = None) -> list[list[Any]]:
        return self._load(name).to_python(False, n_rows, preserve_errors=True, empty_as_none=True)

    def formats(self, name: str, n_rows: int) -> dict[int, pd.Categorical]:
        part = self._parts.get(name)
        return number_formats(self._archive, part, n_rows) if part else {}

    def _load(self, name: str) -> Any:
        book = self._book
        if (part := self._parts.get(name)) and not is_small(self._archive.open(part)):
            if name not in self._extents:
                self._extents[name] = xlsx_extent(name, self._archive.open(part))
            if self._extents[name].stray:
                copy, self.strays[name] = without_strays(self._archive, part, self._extents[name])
                book = CalamineWorkbook.from_filelike(copy)
            else:
                self._extents[name].check()
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_size(sheet.total_height, sheet.total_width + 1, in_file=True)
        return sheet

    def _weight(self, name: str) -> float:
        try:
            sheet = self._load(name)
        except Refusal:
            return self._extents[name].n_filled / 2 if name in self._extents else 0.0
        rows = sheet.to_python(nrows=HEAD_ROWS)
        cells = [_text(cell) for row in rows for cell in row[:HEAD_ROWS] if cell != ""]
        weight = sum(1 if looks_numeric(cell) else _WEIGHT_OF_WORDS for cell in cells)
        return weight * max(sheet.height / HEAD_ROWS, 1) * max(sheet.width / HEAD_ROWS, 1)


@contextmanager
def _opened(stream: IO[bytes]) -> Iterator[_Workbook]:
    try:
        yield _Workbook(content.random_access(stream))
    except _DAMAGE as error:
        raise Refusal(
            f"it is damaged, locked or not a workbook ({error}).",
            Remedy("save it again as .xlsx or CSV"),
        ) from None


def preview_workbook(stream: IO[bytes], options: ReadingOptions) -> Preview:
    """Return the first rows of a sheet. If it cannot be loaded, the others can still be chosen."""
    with _opened(stream) as workbook:
        name = workbook.choose(options.get("sheet"))
        try:
            rows = workbook.rows(name, HEAD_ROWS + (options.get("header") or 0))
        except Refusal:
            rows = []
    preview = preview_of(_as_text(rows), {**options, "sheet": name})
    return preview._replace(sheets=tuple(workbook.names))


def read_workbook(stream: IO[bytes], options: ReadingOptions) -> Sheet:
    """Return the cells below the header of one sheet: by default the one with the data."""
    with _opened(stream) as workbook:
        name = workbook.choose(options.get("sheet"))
        rows = workbook.rows(name)
        formats = workbook.formats(name, len(rows))
    head = _as_text(rows[: HEAD_ROWS + (options.get("header") or 0)])
    layout = find_layout(head, options.get("header"))
    if len(rows) <= layout.start:
        raise Refusal(NO_ROWS)
    columns = [_column(cells) for cells in zip(*rows[layout.start :], strict=True)]
    notes = layout.notes
    if strays := workbook.strays.get(name, []):
        cells = "the cell" if len(strays) == 1 else "the cells"
        notes.append(f"Skipped {cells} {listing(list(map(address, strays)))}, far from the table.")
    if options.get("sheet") is None and len(workbook.names) > 1:
        others = listing([f'"{other}"' for other in workbook.names if other != name])
        notes = [
            Note(f'Sheet "{name}" was read.', Remedy(f"to read another: {others}", "sheet")),
            *notes,
        ]
    return Sheet(
        layout.names or [""] * len(columns),
        layout.headings,
        list(columns),
        np.arange(layout.start, len(rows)) + 1,
        notes,
        Preview(head, {"sheet": name, "header": layout.header}, tuple(workbook.names)),
        strays=strays,
        formats={j: cells[layout.start :] for j, cells in formats.items() if j < len(columns)},
    )


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [[_text(cell) for cell in row] for row in rows]


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return "" if cell is None else cell.value if isinstance(cell, CellError) else str(cell)


def _column(cells: tuple[Any, ...]) -> pd.Series:
    """Return the values as the workbook has typed them, with an error such as #N/A as text."""
    kinds = set(map(type, cells))
    if kinds <= {int, float, type(None)}:
        return pd.Series(np.array(cells, dtype=np.float64))
    if CellError in kinds:
        cells = tuple(cell.value if isinstance(cell, CellError) else cell for cell in cells)
    return pd.Series(cells, dtype=object)
