"""How an .xlsx sheet shows its numbers, which calamine does not tell."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd

from .extents import column_number, whole_tags

_GENERAL_AND_TEXT = (0, 49)
_PADDING = re.compile(r"000+")


def number_formats(archive: ZipFile, part: str, n_rows: int) -> dict[int, pd.Categorical]:
    """Return the format of each cell, for the columns that have any, counted from 0.

    A format is its code, or the number of one that is built in and follows the user's locale.
    """
    formats = _formats_of_styles(archive)
    levels = list(dict.fromkeys(formats.values()))
    codes: dict[int, np.ndarray] = defaultdict(lambda: np.full(n_rows, -1, dtype=np.int16))
    for cells in _styled_cells(archive.open(part), list(formats)) if formats else ():
        for (letters, style), rows in cells.groupby(["column", "style"])["row"]:
            within = rows[rows <= n_rows].to_numpy() - 1
            codes[column_number(letters)][within] = levels.index(formats[style])
    categories = pd.Index(levels, dtype=object)
    return {j: pd.Categorical.from_codes(column, categories) for j, column in codes.items()}


def _formats_of_styles(archive: ZipFile) -> dict[bytes, str | int]:
    member = next((name for name in archive.namelist() if name.endswith("/styles.xml")), None)
    if member is None:
        return {}
    styles = ElementTree.fromstring(archive.read(member))
    own = {
        one.get("numFmtId"): one.get("formatCode", "")
        for one in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    formats: dict[bytes, str | int] = {}
    for style, one in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        number = one.get("numFmtId", "")
        code = own.get(number, int(number) if number.isdecimal() else 0)
        if code not in (*_GENERAL_AND_TEXT, "", "General", "@"):
            formats[b"%d" % style] = code
    return formats


def _styled_cells(part: IO[bytes], styles: list[bytes]) -> Iterator[pd.DataFrame]:
    """Yield the filled cells that have one of these styles, some at a time."""
    cell = re.compile(rb'c r="([A-Z]{1,3})(\d+)"[^>]*? s="(%b)"[^>/]*>' % b"|".join(styles))
    for text in whole_tags(part):
        if found := cell.findall(text):
            cells = pd.DataFrame(found, columns=["column", "row", "style"], dtype=object)
            yield cells.astype({"row": np.intp})


def with_shown_zeros(cells: pd.Series, formats: pd.Categorical | None) -> pd.Series:
    """Return the cells with text for each number that is shown with leading zeros, as 00123 is."""
    for code in () if formats is None else formats.dropna().unique():
        if _PADDING.fullmatch(str(code)):
            pairs = zip(
                cells.astype(object).where(cells.notna(), None), formats == code, strict=True
            )
            shown = [_padded(cell, len(code)) if has_it else cell for cell, has_it in pairs]
            cells = pd.Series(shown, dtype=object)
    return cells


def _padded(cell: Any, width: int) -> Any:
    is_whole = type(cell) in (int, float) and cell >= 0 and cell % 1 == 0
    return f"{cell:0{width}.0f}" if is_whole else cell
