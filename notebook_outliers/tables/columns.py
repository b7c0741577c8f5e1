"""One column of any type as float64, with what is needed to write its values back in words."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from .._numeric.arrays import Floats, Mask
from ..messages import wording
from ..reading.numbers import NumberText
from .dates import are_dates, parse_dates

Kind = Literal["number", "date", "duration", "yes/no", "text"]

_DAY = pd.Timedelta(days=1)
_SAMPLE_ROWS = 2000
_NUMBER_TYPES = frozenset((float, int, np.float64, np.float32, np.int64, np.int32))


@dataclass(frozen=True, eq=False)
class Column:
    """A column, and how it becomes numbers.

    Dates count days since 1970 and durations count seconds. Text is numbered by category.
    `strays` has the words among its numbers, by position. `doubt` says why text that looks like
    numbers was left as text, and `coded` that the type or spelling of numbers marks them as names.
    """

    name: str
    kind: Kind
    cells: pd.Series
    strays: dict[int, str] = field(default_factory=dict)
    doubt: str = ""
    coded: bool = False
    spells_dates: bool = False

    def on_request(self) -> "Column":
        """Return the column as it is measured when a user asks for it."""
        if self.doubt:
            raise ValueError(self.doubt)
        if self.spells_dates:
            return Column(self.name, "date", parse_dates(self.name, self.cells))
        return self

    def values(self) -> Floats:
        """Return a float64 per row, NaN where missing. It may be a view: do not write to it."""
        cells = self.cells
        if self.kind == "text":
            codes = self._categories.codes
            return np.where(codes < 0, np.nan, codes)
        if self.kind == "date":
            moments = pd.DatetimeIndex(cells).tz_localize(None).as_unit("us").to_numpy()
            return (moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        if self.kind == "duration":
            return pd.TimedeltaIndex(cells).total_seconds().to_numpy()
        if isinstance(cells.dtype, np.dtype):
            return cells.to_numpy(dtype=np.float64)
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)

    def write(self, value: float) -> str:
        """Write one of `values()` as the table would show it."""
        if np.isnan(value):
            return "missing"
        if self.kind == "date":
            moment = pd.Timestamp(round(value * _DAY.total_seconds()), unit="s")
            return str(moment).removesuffix(" 00:00:00")
        if self.kind == "text":
            names = self._categories.categories
            return str(names[min(max(round(value), 0), len(names) - 1)])
        return wording.number(value, self.decimals) + (" s" if self.kind == "duration" else "")

    @cached_property
    def decimals(self) -> int:
        """The decimals that the column was recorded with, or enough to show its spread."""
        values = self.values()
        sample = values[:: len(values) // _SAMPLE_ROWS + 1]
        sample = np.sort(sample[np.isfinite(sample)])
        if len(sample) == 0:
            return 0
        # No float has a fraction beyond this, and scaling it up could overflow.
        sample = sample.clip(-1e18, 1e18) if abs(sample[len(sample) // 2]) < 1e15 else sample
        middle = sample[len(sample) * 3 // 4] - sample[len(sample) // 4]
        spread = middle or sample[-1] - sample[0] or abs(sample[0]) or 1.0
        most = min(3 - int(np.floor(np.log10(spread))), 300)
        for decimals in range(max(most - 8, 0), most):
            scaled = sample * 10.0**decimals
            # A few cells typed with more digits should not lengthen all the others.
            if np.mean(np.abs(scaled - np.rint(scaled)) < 1e-3) > 0.95:
                return decimals
        return most

    @cached_property
    def _categories(self) -> pd.Categorical:
        if isinstance(self.cells.dtype, pd.CategoricalDtype) and self.cells.cat.ordered:
            return self.cells.array
        text = self.cells.astype("string")
        return pd.Categorical(text, categories=text.value_counts().index)


def _as_arrow_text(cells: pd.Series) -> pa.Array:
    text = pa.array(cells.astype("string[pyarrow]"))
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def interpret(name: str, cells: pd.Series) -> Column:
    """Tell what a column holds, looking past its dtype where that is text or object."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if cells.cat.categories.dtype.kind in "iuf":
            return Column(name, "number", cells.astype(np.float64), coded=True)
        return Column(name, "text", cells)
    if types.is_bool_dtype(cells):
        return Column(name, "yes/no", cells)
    if cells.dtype.kind in "iuf":
        return Column(name, "number", cells)
    if cells.dtype.kind in "Mm":
        return Column(name, "date" if cells.dtype.kind == "M" else "duration", cells)
    held = types.infer_dtype(cells, skipna=True)
    if held in ("floating", "integer", "mixed-integer-float", "integer-na", "decimal"):
        numbers = cells.astype(object).where(cells.notna(), np.nan).astype(np.float64)
        return Column(name, "number", numbers)
    if held in ("date", "datetime"):
        moments = pd.to_datetime(cells, errors="coerce", utc=True)
        return Column(name, "date", moments)
    if held == "boolean":
        return Column(name, "yes/no", cells.astype("boolean"))
    if held in ("mixed", "mixed-integer") and cells.dtype == object:
        return _interpret_mixed(name, cells)
    if held in ("string", "empty"):
        return _interpret_text(name, cells)
    return Column(name, "text", cells.astype(object).map(str, na_action="ignore"))


def _interpret_text(name: str, cells: pd.Series) -> Column:
    text = _as_arrow_text(cells)
    numbers = NumberText.of(text)
    if numbers is None:
        sample = [cell.strip() for cell in text.drop_null()[:50].to_pylist()]
        return Column(name, "text", cells, spells_dates=are_dates(sample))
    mark = numbers.own_mark()
    if mark is None and numbers.ambiguous.any():
        example = text[int(numbers.ambiguous.argmax())].as_py()
        # Text in a DataFrame follows Python, where 1.234 is a fraction.
        if "," in example:
            doubt = (
                f'{name} holds text such as "{example}", where the comma may mark decimals or '
                "thousands. Convert it to numbers, or open the file with read_table and decimal=."
            )
            return Column(name, "text", cells, doubt=doubt)
    values = pd.Series(numbers.values(mark or "."), copy=False)
    return Column(name, "number", values, _quoted(text, numbers.strays), coded=numbers.is_code())


def _interpret_mixed(name: str, cells: pd.Series) -> Column:
    """Numbers and text in one column, as a stray word leaves it."""
    objects = cells.to_numpy()
    typed = np.fromiter(map(_NUMBER_TYPES.__contains__, map(type, objects)), bool, len(objects))
    values = np.where(typed, objects, np.nan).astype(np.float64)
    others = np.flatnonzero(~typed)
    text = _as_arrow_text(cells.iloc[others])
    numbers = NumberText.scan(text)
    n_typed = int((~np.isnan(values)).sum())
    unread = numbers.strays | numbers.ambiguous | numbers.censored
    if np.count_nonzero(unread) >= n_typed:
        return _interpret_text(name, cells)
    values[others] = np.where(unread, np.nan, numbers.values("."))
    strays = {int(others[i]): word for i, word in _quoted(text, unread).items()}
    return Column(name, "number", pd.Series(values, copy=False), strays)


def _quoted(text: pa.Array, chosen: Mask) -> dict[int, str]:
    words = [
        word if len(word) <= 40 else word[:39] + "…" for word in text.filter(chosen).to_pylist()
    ]
    return dict(zip(np.flatnonzero(chosen).tolist(), words, strict=True))
