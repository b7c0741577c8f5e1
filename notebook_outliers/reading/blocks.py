"""Cut the body of a delimited file into columns with Arrow, one block of lines at a time.

A ragged row or a stray word then slows only its own block or column, not the whole file.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._numeric import progress
from .numbers import MISSING_MARKS

TEXT = pa.large_string()

BLOCK_BYTES = 2**23
_NULLS = sorted({case(m) for m in MISSING_MARKS for case in (str, str.upper, str.title)} | {"NaN"})
_FAILED_COLUMN = re.compile(r"In CSV column #(\d+)")


def row_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


@dataclass
class Body:
    """The rows of a file from byte `offset` on. `types` falls back to text column by column.

    Rows usually have `len(types)` fields, and may have up to `width`.
    """

    content: bytes
    offset: int
    separator: str
    mark: str
    types: list[pa.DataType]
    width: int

    def columns(self) -> list[pa.ChunkedArray]:
        usual = len(self.types)
        self.types += [TEXT] * (self.width - usual)
        blocks = []
        for start, end in self._spans():
            progress.checkpoint("Reading the file", start / len(self.content))
            blocks.append(self._read(start, end, usual))
        for block, n_fields, columns in blocks:
            stale = [j for j, column in enumerate(columns) if column.type != self.types[j]]
            for j, column in zip(stale, self._arrow(block, n_fields, stale), strict=True):
                columns[j] = column
        return [
            pa.chunked_array([chunk for *_, columns in blocks for chunk in columns[j].chunks], kind)
            for j, kind in enumerate(self.types)
        ]

    def _spans(self) -> Iterator[tuple[int, int]]:
        """Yield ranges of bytes that end with a line, outside quotation marks."""
        content, start = self.content, self.offset

        def line_end(position: int) -> int:
            return content.find(b"\n", position) + 1 or len(content)

        while start < len(content):
            end = line_end(start + BLOCK_BYTES)
            n_quotes = content.count(b'"', start, end) if self._has_quotes(start, end) else 0
            while n_quotes % 2 and (closing := content.find(b'"', end)) >= 0:
                end = line_end(closing)
                n_quotes += content.count(b'"', closing, end)
            yield start, end
            start = end

    @cached_property
    def _quoted(self) -> bool:
        return self._has_quotes(self.offset, len(self.content))

    def _has_quotes(self, start: int, end: int) -> bool:
        return self.content.find(b'"', start, end) >= 0

    def _read(self, start: int, end: int, usual: int) -> tuple[pa.Buffer, int, list[Any]]:
        block, quoted = pa.py_buffer(self.content)[start:end], self._has_quotes(start, end)
        # Arrow keeps the quotation marks of a field that starts with a space.
        spaced = f'{self.separator} "'.encode() in self.content[start : start + 2**18]
        columns = None if spaced else self._typed(block, usual)
        # It also lets an open quotation mark swallow rows, so line breaks get a closer look.
        if columns is not None and not (quoted and any(map(_spans_lines, columns))):
            return block, usual, columns
        block = pa.py_buffer(self._evened(start, end))
        if (columns := self._typed(block, self.width)) is None:
            raise ValueError("its rows cannot be split into fields. Name the separator=")
        return block, self.width, columns

    def _typed(self, block: pa.Buffer, n_fields: int) -> list[Any] | None:
        """Return the columns, or None if the rows do not all have `n_fields`."""
        while True:
            try:
                return self._arrow(block, n_fields, list(range(self.width)))
            except pa.ArrowInvalid as error:
                failed = _FAILED_COLUMN.match(str(error))
                if not failed or self.types[int(failed[1])] == TEXT:
                    return None
                self.types[int(failed[1])] = TEXT

    def _arrow(self, block: pa.Buffer, n_fields: int, wanted: list[int]) -> list[Any]:
        if not wanted:
            return []
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(n_fields))), block_size=2**21),
            pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=self._quoted),
            pyarrow.csv.ConvertOptions(
                column_types={str(j): self.types[j] for j in wanted},
                include_columns=list(map(str, wanted)),
                include_missing_columns=True,
                null_values=_NULLS,
                decimal_point=self.mark,
                check_utf8=False,
            ),
        ).columns

    def _evened(self, start: int, end: int) -> bytes:
        """Write ragged rows again at full width, refusing those that would lose a cell."""
        lines = io.TextIOWrapper(io.BytesIO(self.content[start:end]), encoding="utf-8", newline="")
        reader, evened = row_reader(lines, self.separator, strict=True), io.StringIO()
        writer, width, lines_read = csv.writer(evened, delimiter=self.separator), self.width, 0

        def line() -> int:
            above = self.content.count(b"\n", 0, start) or self.content.count(b"\r", 0, start)
            return above + lines_read + 1

        try:
            for row in reader:
                if any(cell.strip() for cell in row[width:]):
                    raise ValueError(
                        f"line {line()} has {len(row)} fields where the table has {width}. Put "
                        f"quotation marks around any value with {self.separator!r} in it"
                    )
                if len(row) > 1 or "".join(row).strip():
                    writer.writerow(row[:width] + [""] * (width - len(row)))
                lines_read = reader.line_num
        except csv.Error:
            raise ValueError(
                f"a quotation mark on line {line()} is not closed at the end of its field"
            ) from None
        # Arrow refuses an empty block, but not one that holds an empty line.
        return evened.getvalue().encode() + b"\n"


def _spans_lines(column: pa.ChunkedArray) -> bool:
    return column.type == TEXT and bool(pc.any(pc.match_substring(column, "\n")).as_py())
