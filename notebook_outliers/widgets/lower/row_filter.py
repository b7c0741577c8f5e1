"""Which rows of the table a typed filter keeps, and their order. Nothing typed is evaluated."""

import operator
import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ..._numeric.arrays import Floats, Mask
from ...messages.remedies import Refusal
from ...reading.numbers import parse_number
from ...tables import Table, column_names
from ...tables.columns import Column

_COMPARISONS: dict[str, Callable[..., Mask]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
_SIGN = re.compile("|".join(_COMPARISONS))
_GAP = "missing"


def matching(table: Table, query: str) -> Mask:
    """Return the rows that meet every condition of a filter such as "mass > 5000; Gentoo"."""
    kept = np.ones(len(table), dtype=bool)
    for condition in filter(None, map(str.strip, query.split(";"))):
        kept &= _meeting(table, condition)
    return kept


def _meeting(table: Table, condition: str) -> Mask:
    signs = [sign for sign in _SIGN.finditer(condition) if sign.start()]
    if not signs:
        return np.logical_or.reduce(list(_holding(table, condition)))
    names = {name.casefold(): name for name in table.parsed} | {name: name for name in table.parsed}
    # A column's name may itself hold a sign.
    for sign in signs:
        typed = condition[: sign.start()].strip()
        if name := names.get(typed) or names.get(typed.casefold()):
            break
    else:
        (name,) = column_names(table.frame, [typed])
    text = condition[sign.end() :].strip().strip("\"'")
    return _comparing(table.parsed[name], _COMPARISONS[sign.group()], text)


def _comparing(column: Column, compare: Callable[..., Mask], text: str) -> Mask:
    if text.casefold() in ("", _GAP) and compare in (operator.eq, operator.ne):
        return compare(gaps(column), True)
    if column.kind in ("text", "yes/no"):
        return _of_levels(column, lambda name: bool(compare(name, text.casefold())))
    values = (column.recorded or column).values()
    # A float32 cell that reads 0.1 is not the float64 0.1.
    wanted = typed_value(column, text)
    if column.cells.dtype == np.float32:
        wanted = float(np.float32(wanted))
    return compare(values, wanted) & ~np.isnan(values)


def _holding(table: Table, text: str) -> Iterator[Mask]:
    """Yield, for the index and for each column, the rows that hold a word or a number."""
    number, folded, index = parse_number(text), text.casefold(), table.frame.index
    if index.dtype.kind in "iu":
        yield np.asarray(index == number)
    else:
        yield np.asarray(index.map(str).str.casefold().str.contains(folded, regex=False))
    for column in table.parsed.values():
        if folded == _GAP:
            yield gaps(column)
        if column.kind == "text" or column.spells_dates or column.strays:
            yield _of_levels(column, lambda name: folded in name) | _of_strays(column, folded)
        if column.kind == "number" and number is not None and not np.isnan(number):
            yield _comparing(column, operator.eq, text)


def _of_levels(column: Column, holds: Callable[[str], bool]) -> Mask:
    verdicts = [holds(name.casefold()) for name in column.levels.names]
    return np.array([*verdicts, False])[column.levels.codes]


def _of_strays(column: Column, text: str) -> Mask:
    found = np.zeros(len(column.cells), dtype=bool)
    found[[position for position, word in column.strays.items() if text in word.casefold()]] = True
    return found


def gaps(column: Column) -> Mask:
    """Return the cells that are empty, or hold a declared code. A word among numbers is no gap."""
    empty = np.isnan(column.values())
    empty[[*column.strays, *column.censored.positions]] = False
    return empty


def typed_value(column: Column, text: str) -> float:
    """Read a number or a date, in the units of `column.values()`."""
    if column.kind == "date":
        moment = pd.to_datetime(text, format="ISO8601", errors="coerce")
        if pd.isna(moment):
            raise Refusal(f'{column.name} holds dates, and "{text}" is not one like 2024-12-31.')
        return (moment.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    if (number := parse_number(text)) is None or np.isnan(number):
        raise Refusal(f'{column.name} holds numbers, and "{text}" is not one.')
    return number


def sort_keys(column: Column) -> Floats:
    """Return numbers that sort as the column does: text by the alphabet, and NaN for a gap."""
    if column.kind != "text":
        return (column.recorded or column).values()
    ranks = np.argsort(
        np.argsort(np.array([name.casefold() for name in column.levels.names], object))
    )
    return np.append(ranks, np.nan)[column.levels.codes]
