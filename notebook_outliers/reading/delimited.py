"""CSV and its relatives, cut into cells. Libraries find the encoding and the separator."""

import codecs
import csv
import re
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .assembly import Sheet
from .blocks import TEXT, Body, row_reader
from .layout import HEAD_ROWS, Layout, find_layout
from .numbers import is_missing, looks_numeric
from .sources import check_size

_HEAD_BYTES = 2**20
_SNIFFED_CHARACTERS = 1500
_SEPARATORS = ",;\t|"
_WHOLE = re.compile(r"-?(0|[1-9]\d{0,17})")
_PLAIN = {m: re.compile(rf"-?\d+([{m}]\d+)?([eE][+-]?\d+)?") for m in ".,"}
_COMMA_NUMBER = re.compile(r"-?[\d.]+,\d+([eE][+-]?\d+)?")
_THOUSANDS_TOO = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def read_delimited(
    content: bytes,
    *,
    separator: str | None,
    decimal: str | None,
    encoding: str | None,
    header: int | None,
) -> Sheet:
    """Return the cells below the header: numbers where they are plain, and otherwise text."""
    content, notes = _as_utf8(content, encoding)
    separator = separator or _sniff(content)
    if separator == " ":
        content = re.sub(rb"(?m)^ +| +(?=\r?$)|(?<= ) +", b"", content)
    head, ends = _head(content, separator)
    if separator == "," and _is_one_column_with_commas(head):
        separator = ";"
        head, ends = _head(content, separator)
    layout = find_layout(head, header)
    body = [row for row in head[layout.start :] if any(cell.strip() for cell in row)]
    if not body:
        raise ValueError("it has a header but no rows")
    width = Counter(map(len, body)).most_common(1)[0][0]
    names = _names_for(layout, body, width, content[:1] == b'"' or separator != ",")
    check_size(_n_lines(content), len(names), in_file=True)

    offset = ends[layout.start - 1] if layout.start else 0
    mark = decimal or _shown_mark(body)
    types = [_plain_type([r[j] for r in body if j < len(r)], mark) for j in range(width)]
    cells = Body(content, offset, separator, mark or ".", types, len(names)).columns()
    # Between commas an unquoted 1.234 can only be a fraction.
    hint = mark or ("." if separator == "," and b'"' not in content[offset : ends[-1]] else None)
    return Sheet(names, cells, [*notes, *layout.notes], hint, separator == ",")


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    if encoding is None and content.isascii() and b"\0" not in content[:8]:
        return content, []
    notes = []
    if encoding is None:
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        encoding = chardet.detect(content, encoding_era=era, max_bytes=len(content))["encoding"]
        if encoding is None:
            raise ValueError("it is not text, Excel or Parquet. Save it as CSV")
        if not encoding.lower().startswith("utf"):
            notes.append(f"The text was read as {encoding}. If names look wrong, pass encoding=.")
    try:
        return content.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), notes
    except (UnicodeDecodeError, LookupError) as error:
        raise ValueError(f"{error}. Name its encoding, as in encoding='cp1252'") from None


def _sniff(content: bytes) -> str:
    from clevercsv import Sniffer

    lines = content[:_HEAD_BYTES].decode(errors="ignore").replace("\0", "").splitlines()
    lines = [line for line in lines[:HEAD_ROWS] if line.strip()]
    # The later lines are data, whatever stands above the table.
    longest = max(map(len, lines), default=1)
    sample = "\n".join(lines[-max(_SNIFFED_CHARACTERS // longest, 4) :])
    present = [mark for mark in _SEPARATORS if sample.count(mark) > sample.count("\n") / 2]
    if len(present) == 1 and (present != [","] or "," in "".join(lines[: len(lines) // 2 + 1])):
        return present[0]
    # Spaces part fields only among numbers. Elsewhere they part the words of a single column.
    headed = bool(lines) and len(lines[0].split()) > 1
    if headed and not present and 3 * sum(map(looks_numeric, sample.split())) > len(sample.split()):
        present = [" "]
    dialect = Sniffer().sniff(sample, delimiters=present) if present else None
    return (dialect and dialect.delimiter) or ","


def _head(content: bytes, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and the byte at which each of them ends."""
    if len(separator) != 1:
        raise ValueError(f"separator must be one character, not {separator!r}")
    lines = content[:_HEAD_BYTES].splitlines(keepends=True)
    lines = lines[: -1 if len(content) > _HEAD_BYTES else None][: 20 * HEAD_ROWS]
    line_ends = np.cumsum([len(line) for line in lines]).tolist()
    reader = row_reader((line.decode() for line in lines), separator)
    try:
        rows = [(row, line_ends[reader.line_num - 1]) for row in islice(reader, HEAD_ROWS)]
    except csv.Error:
        raise ValueError(f"a quotation mark before line {reader.line_num} is not closed") from None
    return [row for row, _ in rows], [end for _, end in rows]


def _is_one_column_with_commas(head: list[list[str]]) -> bool:
    rows = [row for row in head if row]
    split = [",".join(row).strip() for row in rows if len(row) > 1]
    return bool(split) and len(rows[0]) == 1 and all(map(_COMMA_NUMBER.fullmatch, split))


def _names_for(layout: Layout, body: list[list[str]], width: int, may_be_r: bool) -> list[str]:
    """Return a name, perhaps empty, for every field that the rows have."""
    names = layout.names
    used = Counter(max(j for j, c in enumerate(row) if c.strip()) + 1 for row in body)
    if names and (usual := used.most_common(1)[0][0]) > len(names):
        # R writes no heading above its row names.
        if may_be_r and usual == len(names) + 1 and len({row[0] for row in body}) == len(body):
            return ["", *names]
        raise ValueError(
            f"its header has {len(names)} names but its rows have {usual} fields. If numbers "
            "have commas in them, save the file with semicolons or with quotation marks"
        )
    return names + [""] * (width - len(names))


def _shown_mark(body: list[list[str]]) -> str | None:
    """Return the decimal mark if the first rows show one, and only one, beyond doubt."""
    cells = [cell for row in body[:24] for cell in row if not _THOUSANDS_TOO.fullmatch(cell)]
    shown = [m for m in ".," if any(m in cell and _PLAIN[m].fullmatch(cell) for cell in cells)]
    return shown[0] if len(shown) == 1 else None


def _plain_type(cells: list[str], mark: str | None) -> pa.DataType:
    """Return the type that Arrow can read directly, judging by the first cells."""
    cells = [cell for cell in cells if not is_missing(cell)]
    if cells and all(map(_WHOLE.fullmatch, cells)):
        return pa.int64()
    if mark and any(mark in cell for cell in cells) and all(map(_PLAIN[mark].fullmatch, cells)):
        return pa.float64()
    return TEXT


def _n_lines(content: bytes) -> int:
    """Estimate from the start of the file, which is close enough to refuse a huge one at once."""
    start = content[:_HEAD_BYTES]
    return int(0.9 * start.count(b"\n") * len(content) / max(len(start), 1))
