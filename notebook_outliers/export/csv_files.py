"""CSV in the style of the file that was read, in which text can never run as a formula."""

import codecs
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._numeric.arrays import Ints
from ..reading import Dialect, TableFile
from ..reading.number_formats import with_shown_zeros
from ..reading.text import as_mask, as_text
from .file_tables import FileColumn, FileTable

_TEXT = pa.large_string()
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
# An amount, a telephone number or a mark for a gap. None can call a function or reach a program.
_HARMLESS = (
    r"^ *([+-] ?\p{Sc}?[\d.,(][\d.,'’()/\pZ-]*([eE][+-]?\d+)?[\pL\p{Sc}%‰°/²³.]{0,12}"
    r"|[+-]|-+|[+-](?i:inf|infinity|nan)|=\x22\d+\x22) *$"
)


def csv_bytes(table: FileTable) -> bytes:
    """Return the table in UTF-8, with its file's separator and decimal mark."""
    return b"".join(csv_pieces(table))


def csv_pieces(
    table: FileTable, separator: str | None = None, decimal: str | None = None
) -> Iterator[bytes]:
    """Yield the same some rows at a time, perhaps with another separator or decimal mark."""
    # These are the reader's options too, and it has the checks.
    TableFile("", separator=separator, decimal=decimal)
    own = table.dialect or Dialect()
    style = own._replace(separator=separator or own.separator, decimal=decimal or own.decimal)
    alone = len(table.columns) == 1
    # Excel takes a file for UTF-8 only if it starts with this mark.
    if not all(map(_is_ascii, table.columns)):
        yield codecs.BOM_UTF8
    if table.has_header:
        quoted = table.dialect is None or bool(own.quoted)
        headings = _defused(pa.array([column.heading for column in table.columns], _TEXT))
        line = style.separator.join(_quoted(headings, style, quoted, alone).to_pylist())
        yield (line + style.line_end).encode()
    for rows in table.blocks("Writing CSV"):
        fields = [_fields(column, rows, table, style, alone) for column in table.columns]
        lines = pc.binary_join_element_wise(*fields, pa.scalar(style.separator, _TEXT))
        block = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        yield pc.binary_join(block, pa.scalar(style.line_end, _TEXT))[0].as_buffer().to_pybytes()
        yield style.line_end.encode()


def _is_ascii(column: FileColumn) -> bool:
    text = column.text
    if text is None and column.values.dtype.kind not in "iufbMm":
        text = _spelled(column.values, ".")
    plain = text is None or pc.all(pc.string_is_ascii(text), min_count=0).as_py()
    return bool(plain and column.heading.isascii())


def _fields(column: FileColumn, rows: Ints, table: FileTable, style: Dialect, alone: bool) -> Any:
    values, text = column.part(rows)
    quoted = column.quoted
    if column.formats is not None:
        values = with_shown_zeros(values, column.formats[rows])
    if text is None:
        text = _spelled(values, style.decimal)
        quoted = table.dialect is None and values.dtype.kind not in "iufb"
    elif table.dialect and style.decimal != table.dialect.decimal:
        text = pc.if_else(_are_numbers(values), _spelled(values, style.decimal), text)
    if values.dtype.kind not in "iufb" or len(column.corrected):
        text = _defused(text)
    # R quotes its words, but not the NA among them.
    return _quoted(text.fill_null(""), style, quoted and values.notna().to_numpy(), alone)


def _are_numbers(values: pd.Series) -> pa.Array:
    typed = values.map(type).isin((int, float)) if values.dtype == object else None
    return pa.array(values.notna() & (values.dtype.kind in "iuf" if typed is None else typed))


def _spelled(values: pd.Series, mark: str) -> pa.Array:
    """Return values of any type as text, with every digit."""
    if isinstance(values.dtype, pd.CategoricalDtype | pd.SparseDtype):
        values = values.astype(object)
    if values.dtype.kind in "iub":
        return pa.array(values).cast(_TEXT)
    if values.dtype.kind == "f":
        return _spelled_floats(values, mark)
    if values.dtype.kind in "Mm":
        values = values.astype(str).where(values.notna())
    elif not isinstance(values.dtype, pd.StringDtype):
        gaps = values.isna().tolist()
        cells = [None if gap else _cell(v, mark) for v, gap in zip(values, gaps, strict=True)]
        return pa.array(cells, _TEXT)
    return as_text(values).cast(_TEXT)


def _spelled_floats(values: pd.Series, mark: str) -> pa.Array:
    numbers = pa.array(values.astype(np.float32) if values.dtype == np.float16 else values)
    text = numbers.cast(_TEXT)
    # Arrow would give a barcode an exponent.
    sizes = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    if (whole := (sizes > 1e9) & (sizes < 1e18) & (np.floor(sizes) == sizes)).any():
        digits = pc.if_else(whole, numbers, None).cast(pa.int64(), safe=False).cast(_TEXT)
        text = pc.if_else(whole, digits, text)
    return text if mark == "." else pc.replace_substring(text, ".", mark)


def _cell(value: Any, mark: str) -> str:
    if isinstance(value, Decimal):
        return format(value, "f").replace(".", mark)
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0").replace(".", mark)
    return str(value).encode(errors="replace").decode()


def _defused(text: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _quoted(text: pa.Array, style: Dialect, anyway: Any, alone: bool) -> pa.Array:
    """Put quotation marks around the cells that need them, and those to be quoted `anyway`."""
    separator = re.escape(style.separator) if style.separator.isprintable() else style.separator
    needy = rf'[{separator}"\r\n]'
    # An empty cell would vanish on a line of its own, or in a run of spaces.
    if alone or style.separator == " ":
        needy += "|^ *$"
    elif not np.any(anyway):
        characters = bytes(text.buffers()[2] or b"")
        if not any(ord(mark) in characters for mark in style.separator + '"\r\n'):
            return text
    chosen = as_mask(pc.match_substring_regex(text, needy)) | anyway
    mark, nothing = pa.scalar('"', _TEXT), pa.scalar("", _TEXT)
    doubled = pc.replace_substring(text, '"', '""')
    return pc.if_else(chosen, pc.binary_join_element_wise(mark, doubled, mark, nothing), text)
