"""Columns of text in Arrow, where a test of every cell needs no Python object for each."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._numeric.arrays import Mask


def as_text(cells: pd.Series) -> pa.Array:
    """Return any column as Arrow text, with its gaps."""
    text = pa.array(cells.astype("string[pyarrow]"))
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def as_mask(found: pa.Array) -> Mask:
    """Return the result of a test on each cell, with False for a gap."""
    return np.asarray(found.fill_null(False), dtype=bool)


def matches(text: pa.Array, pattern: str) -> Mask:
    """Return the cells in which the pattern is found."""
    return as_mask(pc.match_substring_regex(text, pattern))


class Bytes:
    """The bytes of text that has no nulls. A test of one byte a cell costs a tenth of a pattern."""

    def __init__(self, text: pa.Array) -> None:
        _, offsets, content = text.buffers()
        kind = np.int64 if text.type == pa.large_string() else np.int32
        ends: NDArray[Any] = np.frombuffer(offsets, kind)
        self._ends = ends[text.offset : text.offset + len(text) + 1]
        self._content = np.frombuffer(content or b"\0", np.uint8)
        self.lengths = np.diff(self._ends)
        self._found: dict[int, NDArray[np.uint8]] = {}

    def at(self, place: int) -> NDArray[np.uint8]:
        """Return one byte of each cell, counted as in a string, or 0 where there is none."""
        if place not in self._found:
            ends, needed = (self._ends[:-1], place + 1) if place >= 0 else (self._ends[1:], -place)
            found = self._content.take(ends + place, mode="clip")
            self._found[place] = found * (self.lengths >= needed)
        return self._found[place]

    def may_be_padded(self) -> bool:
        """Whether a cell starts or ends with a space, a control or anything beyond ASCII."""
        edges = (self.at(place).view(np.int8) for place in (0, -1))
        return any(((edge <= ord(" ")) & (edge != 0)).any() for edge in edges)


def with_nulls(text: pa.Array, nulls: Mask) -> pa.Array:
    """Return text that had no nulls with some, and without a copy of its bytes."""
    if not nulls.any():
        return text
    valid = np.packbits(np.append(np.zeros(text.offset, dtype=bool), ~nulls), bitorder="little")
    buffers = [pa.py_buffer(valid), *text.buffers()[1:]]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def blanked(text: pa.Array | pa.ChunkedArray, nulls: Mask) -> pa.Array | pa.ChunkedArray:
    """Return any text with these cells null. Older Arrow's `if_else` garbles a slice of text."""
    return text.take(pa.array(np.arange(len(text)), mask=nulls))
