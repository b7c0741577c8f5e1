"""The bytes of a file, unpacked, and counted before any of them are held in memory."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, cast

import numpy as np
from isal import igzip, isal_zlib

from .._numeric import progress
from ..messages.remedies import Refusal, Remedy
from .sources import USE_DASK, local_path

MAX_FILE_BYTES = 4 * 10**9
# This much of a file shows its encoding and its layout.
START_BYTES = 2**25
_CHUNK_BYTES = 2**20
_GZIP_DAMAGE: tuple[Any, ...] = (EOFError, igzip.BadGzipFile, isal_zlib.error)
_NOT_TABLES = {
    rb'\{\s*"format":\s*"notebook-outliers-review"': "a saved review",
    rb'\{\s*"[^"]*"\s*:|\[\s*(\{\s*"|\[)': "JSON",
    rb"(?i)<(\?xml|!doctype|html|table)\b": "a web page or XML",
    rb"%PDF-": "a PDF",
}


@contextmanager
def opened(source: str | os.PathLike[str] | bytes) -> Iterator[IO[bytes]]:
    """Yield the content as a stream that can be rewound."""
    if isinstance(source, bytes):
        file: IO[bytes] = io.BytesIO(source)
    elif (path := local_path(source)).is_file():
        file = path.open("rb")
    else:
        raise FileNotFoundError(f"There is no file {path.absolute()}.")
    with file:
        if (size := file.seek(0, os.SEEK_END)) > MAX_FILE_BYTES:
            raise _too_large(f"it has {size:,} bytes")
        if not peek(file, 2).startswith(b"\x1f\x8b"):
            yield file
            return
        try:
            yield cast(IO[bytes], igzip.GzipFile(fileobj=file))
        except _GZIP_DAMAGE:
            raise Refusal(
                "it is a gzip file that is damaged or cut short.", Remedy("copy or pack it again")
            ) from None


def check_unpacked(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise _too_large(f"it unpacks to more than {MAX_FILE_BYTES:,} bytes")


def _too_large(cause: str) -> Refusal:
    return Refusal(f"{cause}, and the limit is {MAX_FILE_BYTES / 1e9:g} GB.", USE_DASK)


def peek(stream: IO[bytes], size: int) -> bytes:
    """Return the first bytes, and leave the stream at its start."""
    if not isinstance(stream, igzip.GzipFile):
        # Asking for more than there is costs fresh memory.
        size = min(size, stream.seek(0, os.SEEK_END))
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def kind_of(stream: IO[bytes]) -> Literal["parquet", "workbook", "text"]:
    """Tell the format from the first bytes, and refuse the formats that hold no table."""
    start = peek(stream, 200)
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    for pattern, what in _NOT_TABLES.items():
        if re.match(pattern, start.removeprefix(b"\xef\xbb\xbf").lstrip()):
            advice = "save the table as CSV, Excel or Parquet"
            if "review" in what:
                advice = "open the table that it was made on, and then load the review"
            raise Refusal(f"it is {what}, not a table.", Remedy(advice))
    return "text"


def count_line_ends(content: bytes) -> int:
    """Count line feeds, or carriage returns in a file that has no others."""
    codes, end = np.frombuffer(content, np.uint8), 10 if b"\n" in content else 13
    starts = range(0, len(codes), _CHUNK_BYTES)
    return sum(int(np.count_nonzero(codes[at : at + _CHUNK_BYTES] == end)) for at in starts)


def read_whole(stream: IO[bytes], check_lines: Callable[[int], None] | None = None) -> bytes:
    """Return everything, once a first pass has found it within the limits.

    Only unpacking tells the size of a gzip file: its own field for that wraps at 4.29 GB.
    """
    size = n_lines = 0
    stream.seek(0)
    while chunk := stream.read(_CHUNK_BYTES):
        progress.checkpoint("Reading the file", 0.0)
        check_unpacked(size := size + len(chunk))
        if check_lines:
            check_lines(n_lines := n_lines + count_line_ends(chunk))
    return peek(stream, size)


def random_access(stream: IO[bytes]) -> IO[bytes]:
    """Return a stream in which jumping about is cheap, as it is not in a packed one."""
    return io.BytesIO(read_whole(stream)) if isinstance(stream, igzip.GzipFile) else stream
