"""Names for the kinds of array that the package passes around, and a way to walk long ones."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[Any]
Mask = NDArray[Any]

# About a megabyte of float64, which stays in a processor's cache between passes.
BLOCK_CELLS = 2**17


def row_blocks(n_rows: int, cells_per_row: int) -> Iterator[slice]:
    """Yield slices of rows small enough that working arrays do not grow with the table."""
    size = max(256, BLOCK_CELLS // max(cells_per_row, 1))
    for start in range(0, n_rows, size):
        yield slice(start, min(start + size, n_rows))
