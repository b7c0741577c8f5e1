"""What to call a row, so that a person can find it in their own table or file."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._numeric.arrays import Ints, Mask
from ..reading import SavedTable
from .columns import cell_text


class RowNames:
    """Calls a row by its name or ID, or else by its line in the file or its label in the index.

    Where several rows would share a name, their line or position is added.
    """

    def __init__(
        self, frame: pd.DataFrame, name_column: str | None, saved: SavedTable | None
    ) -> None:
        self._index = frame.index
        self._lines = saved.lines if saved else None
        self._is_numbered = frame.index.dtype.kind in "iu"
        self._names = frame[name_column] if name_column and self._is_numbered else None

    def __call__(self, positions: Ints) -> list[str]:
        plain = self._plain(positions)
        if self._names is None:
            return plain
        cells = self._names.iloc[positions]
        # A bare number would pass for a line or a position.
        names = [f"{cells.name} {n}" if n.isdigit() else n for n in map(_text, cells)]
        names = _told_apart(names, plain, self._repeated_names[positions])
        return [p if gap else n for p, n, gap in zip(plain, names, cells.isna(), strict=True)]

    def _plain(self, positions: Ints) -> list[str]:
        if self._lines is not None:
            return [f"line {line}" for line in self._lines[positions].tolist()]
        prefix = "row " if self._is_numbered else ""
        names = [prefix + _text(label) for label in self._index[positions]]
        if self._index.is_unique:
            return names
        places = [f"position {position}" for position in positions.tolist()]
        return _told_apart(names, places, self._repeated_labels[positions])

    @cached_property
    def _repeated_names(self) -> Mask:
        return np.asarray(pd.Series(self._names).duplicated(keep=False))

    @cached_property
    def _repeated_labels(self) -> Mask:
        return self._index.duplicated(keep=False)


def _told_apart(names: list[str], places: list[str], repeats: Mask) -> list[str]:
    rows = zip(names, places, repeats, strict=True)
    return [f"{name} ({place})" if repeated else name for name, place, repeated in rows]


def _text(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else cell_text(label)
