"""Open a file of any supported kind, whatever its name claims."""

import gzip
import io
import os
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from .assembly import assemble
from .delimited import read_delimited
from .numbers import AmbiguousNumbers
from .sources import check_size, local_path

SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")
MAX_FILE_BYTES = 4 * 10**9

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]


@dataclass(frozen=True)
class TableFile:
    """A file and the options to read it with, which are those of `read_table`.

    A table that is made from one knows its origin, so its generated code can read the file again.
    """

    source: Source = field(repr=False)
    name: str | None = None
    _: KW_ONLY
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: int | None = None

    @property
    def path(self) -> str:
        """The path as it was given, or the name of an upload."""
        given = os.fspath(self.source) if isinstance(self.source, str | os.PathLike) else None
        return given or self.name or "the file"

    @property
    def file_name(self) -> str:
        return Path(self.name or self.path).name

    @property
    def options(self) -> dict[str, Any]:
        """The options that were set."""
        names = ("separator", "decimal", "encoding", "sheet", "header")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def read(self) -> pd.DataFrame:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}.')
        try:
            return self._parse(self._content())
        except (ValueError, EOFError, gzip.BadGzipFile) as error:
            kind = AmbiguousNumbers if isinstance(error, AmbiguousNumbers) else ValueError
            cause = str(error).rstrip(".")
            raise kind(f"Cannot read {self.file_name}: {cause}.") from None
        finally:
            pa.default_memory_pool().release_unused()

    def _content(self) -> bytes:
        if isinstance(self.source, str | os.PathLike):
            path = local_path(self.source)
            if not path.is_file():
                raise FileNotFoundError(f"There is no file {path.absolute()}.")
            _check_bytes(path.stat().st_size)
            content = path.read_bytes()
        else:
            given = self.source.read() if hasattr(self.source, "read") else self.source
            content = given.encode() if isinstance(given, str) else bytes(given)
        if content.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(content)) as file:
                # The last four bytes state the size.
                _check_bytes(int.from_bytes(content[-4:], "little"))
                content = file.read()
        return content

    def _parse(self, content: bytes) -> pd.DataFrame:
        if content.startswith(b"PAR1"):
            import pyarrow.parquet

            about = pyarrow.parquet.read_metadata(pa.BufferReader(content))
            check_size(about.num_rows, about.num_columns, in_file=True)
            table = pyarrow.parquet.read_table(pa.BufferReader(content))
            return table.to_pandas(split_blocks=True, self_destruct=True)
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            from .workbooks import read_workbook

            return assemble(read_workbook(content, self.sheet, self.header), self.decimal)
        sheet = read_delimited(
            content,
            separator=self.separator,
            decimal=self.decimal,
            encoding=self.encoding,
            header=self.header,
        )
        del content
        return assemble(sheet, self.decimal)


def _check_bytes(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"it has {size / 1e9:.1f} GB, and the limit is {MAX_FILE_BYTES / 1e9:.0f} GB. Open it "
            "with Dask and give that DataFrame to `detect`"
        )


def read_table(
    source: Source,
    name: str | None = None,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file as it was saved.

    Each option is found from the file unless it is given. What was skipped or assumed is listed
    in `frame.attrs["reading_notes"]`, and from there in the notes of a report.

    Parameters
    ----------
    source : path, bytes or open file
        The file, or its content.
    name : str, optional
        What to call the content in messages, such as the name of an upload.
    separator : str, optional
        The character between fields. A space stands for any run of spaces.
    decimal : {".", ","}, optional
        The decimal mark. The other one then separates thousands.
    encoding : str, optional
        Such as "utf-8" or "cp1252".
    sheet : str or int, optional
        The name of a worksheet, or its position from 0.
    header : int, optional
        The row that holds the column names, counted from 1. 0 means that there is none.

    Raises
    ------
    ValueError
        If the file is damaged or ambiguous. The message names the cause and the remedy.
    """
    return TableFile(
        source,
        name,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        header=header,
    ).read()
