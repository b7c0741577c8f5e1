"""The values of corrections: as a person gives them, and as they go into a table."""

import datetime
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats
from ..messages.remedies import Refusal, Remedy
from ..reading.numbers import parse_number
from ..tables import Table
from ..tables.columns import Column
from .date_style import ISO_DATE, DateStyle

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_SAMPLED_DATES = 40
_OWN_TYPES: dict[str, Callable[[Any], Any]] = {
    "decimal": lambda value: Decimal(str(value)),
    "date": lambda value: datetime.date.fromisoformat(str(value).removesuffix(" 00:00:00")),
    "time": lambda value: datetime.time.fromisoformat(str(value)),
    "period": lambda value: pd.Period(str(value)),
}
_EXAMPLES = {
    "number": "a number such as 12.5",
    "date": "a date such as 2024-03-31",
    "duration": "a duration such as 90s",
    "yes/no": "true or false",
}


def plain(value: Any) -> Any:
    """Return a cell as None, bool, int, float, str, Timestamp or Timedelta."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, datetime.date | np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, bool | int | float | str) else str(value)


def suited(table: Table, column: str, given: Any) -> Any:
    """Return `given`, which may be typed text, as a value for the column. None is a gap."""
    if not pd.api.types.is_scalar(given):
        raise TypeError(f"A cell takes one value, not a {type(given).__name__}.")
    value, kind = plain(given), table.parsed[column].kind
    if isinstance(value, str):
        value = value.strip() or None
    if value is None:
        return None
    cells = table.frame[column]
    if table.parsed[column].spelling and ISO_DATE.fullmatch(str(value)):
        with suppress(ValueError):
            return _spelled_alike(pd.Timestamp(value), cells, table.values(column))
    if kind == "text" or (
        isinstance(value, str) and _stays_text(table.parsed[column], cells, value)
    ):
        return value if cells.dtype == object else str(value)
    try:
        return _converted(value, kind, cells, table.saved.decimal if table.saved else None)
    except (ValueError, KeyError, TypeError):
        raise Refusal(
            f'{column} cannot hold "{given}".',
            Remedy(f"give {_EXAMPLES[kind]}"),
            Remedy("leave it empty for a gap"),
        ) from None


def _spelled_alike(moment: pd.Timestamp, cells: pd.Series, days: Floats) -> str:
    rows = np.flatnonzero(~np.isnan(days))
    rows = rows[:: len(rows) // _SAMPLED_DATES + 1]
    return DateStyle(list(map(str, cells.iloc[rows])), days[rows]).write(moment)


def _stays_text(column: Column, cells: pd.Series, text: str) -> bool:
    """Whether it is a date spelled as the column's are, or digits that are a name, such as 007."""
    if column.spelling:
        return not np.isnan(column.spelling.read([text])[0])
    return column.coded and isinstance(cells.dtype, pd.StringDtype)


def _converted(value: Any, kind: str, cells: pd.Series, mark: str | None) -> Any:
    if kind == "yes/no":
        return _TRUTHS[str(value).lower().removesuffix(".0")]
    if kind == "duration":
        return plain(
            pd.Timedelta(value, **({"unit": "s"} if isinstance(value, int | float) else {}))
        )
    if kind == "date":
        # Any other spelling may put the day or the month first.
        moment = pd.to_datetime(str(value), format="ISO8601")
        zone = getattr(cells.dtype, "tz", None)
        if zone is None:
            return plain(moment.tz_localize(None))
        return plain(moment.tz_convert(zone) if moment.tz else moment.tz_localize(zone))
    if isinstance(value, str):
        # A float would round a long account number.
        value = int(value) if value.isdecimal() else _typed_number(value, mark)
    if math.isinf(value):
        raise ValueError(value)
    return int(value) if cells.dtype.kind in "iu" and value == value // 1 else plain(value)


def _typed_number(text: str, mark: str | None) -> float | None:
    """The file's decimal mark settles "1,234". A point alone marks decimals, as on screen."""
    return parse_number(text, mark if "," in text else None)


def with_values(frame: pd.DataFrame, cells: Iterable[tuple[int, str, Any]]) -> pd.DataFrame:
    """Return a copy of `frame` with a new value at each position and column.

    Columns that are not touched share their memory, and the others keep their dtype if it fits.
    """
    by_column: dict[str, dict[int, Any]] = defaultdict(dict)
    for position, column, value in cells:
        by_column[column][position] = value
    result = frame.copy(deep=False)
    for column, values in by_column.items():
        old = frame[column]
        old = old.sparse.to_dense() if isinstance(old.dtype, pd.SparseDtype) else old
        new = _like(old, list(values.values()))
        edited = old.astype(_dtype_for(old, new)).copy()
        edited.iloc[list(values)] = pd.array(new, dtype=edited.dtype)
        result.isetitem(frame.columns.get_loc(column), edited)
    return result


def _like(cells: pd.Series, values: list[Any]) -> list[Any]:
    """Give plain values the type that a column's cells have, so that it can be saved as before."""
    kind = pd.api.types.infer_dtype(cells) if cells.dtype.kind == "O" else ""
    if kind not in _OWN_TYPES:
        return values
    try:
        return [None if value is None else _OWN_TYPES[kind](value) for value in values]
    except (ValueError, ArithmeticError):
        return values


def _dtype_for(cells: pd.Series, values: list[Any]) -> Any:
    dtype, given = cells.dtype, [value for value in values if value is not None]
    if isinstance(dtype, pd.CategoricalDtype):
        further = [value for value in dict.fromkeys(given) if value not in dtype.categories]
        return pd.CategoricalDtype([*dtype.categories, *further], dtype.ordered)
    types, has_gap = {type(value) for value in given}, len(given) < len(values)
    if dtype.kind in "iu" and types <= {int}:
        limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
        if not all(limits.min <= value <= limits.max for value in given):
            return "Int64" if all(abs(value) < 2**63 for value in given) else object
        # A nullable type keeps 64-bit IDs exact beside a gap, where floats would not.
        needs_gaps = has_gap and isinstance(dtype, np.dtype)
        return cells.iloc[:0].convert_dtypes().dtype if needs_gaps else dtype
    if dtype.kind in "iuf" and types <= {int, float}:
        return (
            dtype if dtype.kind == "f" else np.float64 if isinstance(dtype, np.dtype) else "Float64"
        )
    if dtype.kind == "b" and types <= {bool}:
        return "boolean" if has_gap else dtype
    if isinstance(dtype, pd.PeriodDtype) and all(
        getattr(v, "freq", 0) == dtype.freq for v in given
    ):
        return dtype
    own = {"M": pd.Timestamp, "m": pd.Timedelta}.get(dtype.kind, str)
    fits = dtype.kind in "Mm" or isinstance(dtype, pd.StringDtype)
    return dtype if fits and types <= {own} else object
