"""Cut delimited text into cells. Arrow does all the cutting, and every cell stays text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._numeric.arrays import Ints, Mask
from ..messages.remedies import Refusal, Remedy
from .sources import check_size
from .text import Bytes, matches

MAX_ROW_BYTES = 2**24
_BLOCK_BYTES = 2**19
_OTHER_SEPARATOR = Remedy("if the separator is another", "separator")


def regular(content: bytes, separator: str) -> bytes:
    """Return the text with its quotation marks where Arrow expects them.

    Arrow would keep the marks of a field that starts with a space, drop those of `"Big" Joe`, and
    let one that is never closed swallow the rows below it.
    """
    if separator == " ":
        content = re.sub(rb'(?m)("[^"]*")|^ +| +(?=\r?$)|(?<= ) +', rb"\1", content)
    if b'"' not in content or _quotes_are_in_place(content, separator):
        return content
    edge = re.escape(separator).encode() + rb"\r\n"
    inside = rb'(?:[^"]*+"")*+[^"]*+'
    sound = rb'(?:[^"]*+(?:(?<![^%b])"%b"(?![^%b])|(?<=[^%b ])"))*+[^"]*+'
    is_sound = re.compile(sound % (edge, inside, edge, edge)).fullmatch
    if is_sound(content, 0, content.rfind(b'"') + 2):
        return content
    # Databases put a backslash before a quotation mark inside a field, instead of doubling it.
    if b'\\"' in content and is_sound(doubled := content.replace(b'\\"', b'""')):
        return doubled

    def mended(field: re.Match[bytes]) -> bytes:
        text, closing, tail = field.groups()
        if closing and not tail.strip():
            return b'"%b"' % text
        if closing and not re.search(rb"[\r\n]", text):
            return b'"%b"' % field[0].replace(b'"', b'""')
        raise Refusal(
            f"a quotation mark on line {_line_at(content, field.start()):,} is not closed at the "
            "end of its field.",
            Remedy("close it or take it out"),
        )

    return re.sub(rb'(?<![^%b]) *+"(%b)("?)([^%b]*+)' % (edge, inside, edge), mended, content)


def _quotes_are_in_place(content: bytes, separator: str) -> bool:
    """A quick proof that quotation marks open and close fields in turn, or are doubled in them."""
    codes, n_seen = np.frombuffer(content, np.uint8), 0
    is_edge = np.isin(np.arange(256), list(f'{separator}"\r\n'.encode()))
    for start in range(0, len(codes), _BLOCK_BYTES):
        marks = np.flatnonzero(codes[start : start + _BLOCK_BYTES] == ord('"')) + start
        marks[n_seen % 2 :: 2] -= 1
        marks[1 - n_seen % 2 :: 2] += 1
        if not is_edge[codes.take(marks, mode="clip")].all():
            return False
        n_seen += len(marks)
    return n_seen % 2 == 0


def _line_at(content: bytes, offset: int) -> int:
    return (content.count(b"\n", 0, offset) or content.count(b"\r", 0, offset)) + 1


def split_rows(content: bytes, separator: str) -> list[list[str]]:
    """Return the rows of a short text, each with as many cells as it has."""
    table, ragged = _split(content, separator, 1)
    rows = [[cell] for cell in table.column(0).to_pylist()]
    others: dict[int, Sequence[str]] = {}
    for numbers, part in _split_ragged(ragged, separator):
        cells = zip(*(column.to_pylist() for column in part.columns), strict=True)
        others.update(zip(numbers, cells, strict=True))
    for number in sorted(others):
        rows.insert(number - 1, list(others[number]))
    return rows


def split_columns(
    content: bytes, separator: str, n_above: int, usual: int, width: int
) -> tuple[list[pa.ChunkedArray], Ints]:
    """Return the columns below the first `n_above` rows, and the line of each of their rows.

    Most rows have `usual` fields, and any may have up to `width`. Blank lines are left out.
    """
    table, ragged = _split(content, separator, usual)
    lines = np.arange(1, len(table) + len(ragged) + 1)
    below = [row for row in ragged if row.number > n_above]
    table = _widened(table[n_above - (len(ragged) - len(below)) :], width)
    lines = lines[n_above:]
    if below:
        parts = [table]
        order = [np.delete(lines, [row.number - n_above - 1 for row in below])]
        for numbers, part in _split_ragged(below, separator):
            _refuse_extra_cells(part, width, numbers, below, content, separator)
            parts.append(_widened(part, width))
            order.append(np.array(numbers))
        table = pa.concat_tables(parts).take(np.argsort(np.concatenate(order), kind="stable"))
    if (blank := _blank_lines(table, content)).any():
        table, lines = table.filter(~blank), lines[~blank]
    return table.columns, lines


def _split(content: bytes, separator: str, n_fields: int) -> tuple[pa.Table, list[Any]]:
    """Return the rows that have `n_fields`, and the text and number of each other row."""
    ragged, names, has_quotes = [], list(map(str, range(n_fields))), b'"' in content

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content or b"\n"),
            # Arrow numbers the rows only when it reads them in order.
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=_block_size(content, has_quotes), use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        raise row_too_long() from None
    return table, ragged


def _block_size(content: bytes, has_quotes: bool) -> int:
    """Small blocks stay in the processor's cache, but a block must hold a whole row."""
    step = MAX_ROW_BYTES // 8
    starts = range(0, len(content) - step, step)
    short = not has_quotes and all(content.find(b"\n", at, at + step) >= 0 for at in starts)
    return 2 * step if short else MAX_ROW_BYTES


def row_too_long() -> Refusal:
    return Refusal(
        f"one of its rows is longer than the limit of {MAX_ROW_BYTES // 2**20} MB.",
        Remedy("check that it is a table, with a line for each row"),
    )


def _split_ragged(rows: Sequence[Any], separator: str) -> Iterator[tuple[list[int], pa.Table]]:
    """Yield the numbers and the cells of the rows that have each number of fields."""
    by_width = defaultdict(list)
    for row in rows:
        by_width[row.actual_columns].append(row)
    check_size(0, max(by_width, default=0), in_file=True)
    for n_fields, alike in by_width.items():
        text = "".join(f"{row.text}\n" for row in alike).encode()
        yield [row.number for row in alike], _split(text, separator, n_fields)[0]


def _widened(table: pa.Table, width: int) -> pa.Table:
    columns = table.columns[:width]
    if len(columns) < width:
        columns += [pa.repeat("", len(table))] * (width - len(columns))
    return pa.table(columns, names=list(map(str, range(width))))


def _refuse_extra_cells(
    part: pa.Table, width: int, numbers: list[int], rows: list[Any], content: bytes, separator: str
) -> None:
    for column in part.columns[width:]:
        if (filled := matches(column, r"\S")).any():
            text = next(row.text for row in rows if row.number == numbers[filled.argmax()])
            raise Refusal(
                f"line {_line_at(content, content.find(text.encode())):,} has {part.num_columns} "
                f"fields where the table has {width}.",
                Remedy(f"put quotation marks around any value with {separator!r} in it"),
                _OTHER_SEPARATOR,
            )


def _blank_lines(table: pa.Table, content: bytes) -> Mask:
    """Tell a blank line from a row of empty cells, which Arrow hands over alike."""
    blank = np.ones(len(table), dtype=bool)
    if not any((Bytes(part).at(0) <= ord(" ")).any() for part in table.column(0).chunks):
        return ~blank
    for column in table.columns:
        blank &= pc.binary_length(pc.ascii_trim(column, " ")).to_numpy() == 0
        if not blank.any():
            return blank
    codes = np.frombuffer(content, np.uint8)
    returns = np.flatnonzero(codes[:-1] == 13)
    ends = np.union1d(np.flatnonzero(codes == 10), returns[codes[returns + 1] != 10])
    ends = np.union1d(ends, [-1, len(content) - 1])
    n_lines = np.ones(len(table), dtype=np.intp)
    for column in table.columns if b'"' in content else ():
        n_lines += pc.count_substring_regex(column, r"\r\n?|\n").to_numpy()
    # The table runs to the end of the file, so its rows are found by counting from there.
    first = len(ends) - 1 - np.cumsum(n_lines[::-1])[::-1][blank]
    spans = zip(ends[first].tolist(), ends[first + 1].tolist(), strict=True)
    blank[blank] = [not content[start + 1 : end + 1].strip(b" \r\n") for start, end in spans]
    return blank
