"""How a column of a delimited file spells its numbers and dates, to write more of them alike."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..reading.numbers import NumberText
from ..review.date_style import DateStyle

_SAMPLE_CELLS = 200
_PARTS = re.compile(
    r"[-+(−]?(?P<before>[^\d.,+(−-]*)[-+(−]?(?P<digits>[\d.,](?:[\d.,'’\s]*\d)?)"
    r"(?P<exponent>[eE][+-]?\d+)?(?:[.,]?-+)?\)?(?P<after>.*?)\)?"
)


@dataclass(frozen=True)
class NumberStyle:
    """The unit, the digit groups, and the least digits on each side of the decimal mark."""

    mark: str = "."
    before: str = ""
    after: str = ""
    group: str = ""
    width: int = 1
    decimals: int = 0

    @classmethod
    def of(cls, cell: str, mark: str) -> Self | None:
        """Return the style of one number, or None if it has an exponent or no digits."""
        parts = _PARTS.fullmatch(cell.strip())
        if not parts or parts["exponent"]:
            return None
        whole, _, fraction = parts["digits"].partition(mark)
        group = re.sub(r"\d", "", whole)[:1]
        width = len(whole) if whole.startswith("0") else 1
        return cls(mark, parts["before"], parts["after"], group, width, len(fraction))

    @classmethod
    def usual(cls, cells: list[str], mark: str) -> Self:
        """Return the style that these numbers share."""
        styles = [style for cell in cells if (style := cls.of(cell, mark))] or [cls(mark)]
        ((before, after), _), *_ = Counter((s.before, s.after) for s in styles).most_common(1)
        group = max(style.group for style in styles)
        # A few cells that were typed short do not make the column's decimals optional.
        decimals = sorted(style.decimals for style in styles)[len(styles) // 50]
        return cls(mark, before, after, group, max(style.width for style in styles), decimals)

    def write(self, value: float) -> str:
        digits = str(abs(value)) if isinstance(value, int) else plain_digits(abs(value))
        whole, _, fraction = digits.partition(".")
        whole = f"{int(whole):,}".replace(",", self.group).zfill(self.width)
        fraction = fraction.ljust(self.decimals, "0")
        number = whole + (self.mark + fraction if fraction else "")
        return f"{'-' * (value < 0)}{self.before}{number}{self.after}"

    @property
    def excel_format(self) -> str:
        """The number format under which a spreadsheet shows the same digits and unit."""
        digits = "#,##0" if self.group else "0" * self.width
        digits += "." + "0" * min(self.decimals, 30) if self.decimals else ""
        before, after = (text.replace('"', "") for text in (self.before, self.after))
        return (before and f'"{before}"') + digits + (after and f'"{after}"')


def plain_digits(value: float) -> str:
    return np.format_float_positional(value, trim="-")


class ColumnStyle:
    """Writes new values for a column that has this saved `text` and this `view` of it.

    `days` are the column's dates as numbers, if it has dates, and `mark` is the file's.
    """

    def __init__(
        self, text: pa.ChunkedArray, view: pd.Series, days: np.ndarray | None, mark: str
    ) -> None:
        gaps = view.isna().to_numpy()
        rows = _spread(np.flatnonzero(~gaps))
        self._cells: list[str] = text.take(rows).to_pylist()
        self._values = view.iloc[rows].tolist()
        gap_marks = Counter(text.take(_spread(np.flatnonzero(gaps))).to_pylist())
        self._gap = gap_marks.most_common(1)[0][0] if gap_marks else ""
        numbers = NumberText.scan(pa.array(self._cells, pa.string()))
        spelled = numbers.text.filter(~(numbers.strays | numbers.censored | numbers.missing))
        self._numbers = NumberStyle.usual(spelled.to_pylist(), numbers.own_mark() or mark)
        self._dates = DateStyle(self._cells, np.zeros(0) if days is None else days[rows])

    def write(self, value: Any) -> str:
        if pd.isna(value):
            return self._gap
        if isinstance(value, bool | np.bool_):
            alike = (cell for cell, v in zip(self._cells, self._values, strict=True) if v == value)
            return next(alike, str(value))
        if isinstance(value, int | float | np.number) and np.isfinite(float(value)):
            return self._numbers.write(value.item() if isinstance(value, np.number) else value)
        return self._dates.write(value) if isinstance(value, pd.Timestamp) else str(value)


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLE_CELLS + 1]
