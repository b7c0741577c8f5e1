"""Tell what a column holds, looking past its dtype."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from ..messages.remedies import Note, Remedy
from ..reading.numbers import NumberText, is_missing, looks_numeric, parse_number
from ..reading.text import as_mask, as_text, matches
from .columns import Censored, Column, cell_text
from .dates import Spelling, are_dates

_SAMPLE_ROWS = 32
_SEARCHED_ROWS = 500
_MOST_CLASSES = 12


def interpret(name: str, cells: pd.Series, missing: Sequence[Any] = ()) -> Column:
    """Return the column, with the cells that hold one of the `missing` codes as gaps."""
    if not missing:
        return _interpret(name, cells)
    # Words go first, so that they do not make text of a column of numbers.
    column = _interpret(
        name, cells if cells.dtype.kind in "iuf" else _without_words(cells, missing)
    )
    if column.kind in ("number", "date"):
        hidden = np.isin(column.values(), _as_values(column, missing))
        labels = None if column.labels is None else column.labels.mask(hidden)
        return replace(column, cells=column.cells.mask(hidden), labels=labels)
    return column


def _without_words(cells: pd.Series, codes: Sequence[Any]) -> pd.Series:
    text = pc.utf8_trim_whitespace(as_text(cells))
    words = pa.array([cell_text(code).strip() for code in codes], text.type)
    return cells.mask(as_mask(pc.is_in(text, words)))


def _as_values(column: Column, codes: Sequence[Any]) -> list[float]:
    words = list(map(cell_text, codes))
    if column.kind == "date":
        return list((column.spelling or Spelling()).read(words))
    numbers = [number for word in words if (number := parse_number(word)) is not None]
    # Single precision holds -999.9 as another number than double precision does.
    with np.errstate(over="ignore"):
        return numbers + np.array(numbers, dtype=np.float32).tolist()


def interpret_like(model: Column, cells: pd.Series, missing: Sequence[Any] = ()) -> Column:
    """Read further cells of a column as that column was read, however few or odd they are."""
    name, column = model.name, interpret(model.name, cells, missing)
    if model.kind == "text" and column.kind != "text":
        return Column(name, "text", _without_words(cells, missing))
    if model.kind == "date" and column.kind != "date":
        column = Column(name, "date", _without_words(cells, missing), spells_dates=True)
    if model.kind == "number" and column.kind not in ("number", "yes/no"):
        return _numbers(name, NumberText.scan(as_text(column.cells)))
    return replace(column, usual_spelling=model.spelling) if column.spells_dates else column


def _interpret(name: str, cells: pd.Series) -> Column:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        if cells.cat.categories.dtype.kind in "iuf":
            return Column(name, "number", cells.astype(np.float64), labels=cells)
        return _words(name, cells, _sample(cells))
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
    if held in ("mixed", "mixed-integer", "string", "empty"):
        return _interpret_text(name, cells, is_mixed=held.startswith("mixed"))
    return Column(name, "text", cells.astype(object).map(str, na_action="ignore"))


def _sample(cells: pd.Series) -> list[str]:
    """Return some filled cells from all along the column, as text."""
    some = cells.array[:: len(cells) // _SEARCHED_ROWS + 1]
    some = some if np.count_nonzero(~some.isna()) >= _SAMPLE_ROWS else cells.array
    filled = np.flatnonzero(~some.isna())
    taken = some.take(filled[:: len(filled) // _SAMPLE_ROWS + 1]).tolist()
    return [text for cell in taken if not is_missing(text := str(cell).strip())]


def _words(name: str, cells: pd.Series, sample: list[str]) -> Column:
    spells_dates = are_dates(sample)
    return Column(name, "date" if spells_dates else "text", cells, spells_dates=spells_dates)


def _interpret_text(name: str, cells: pd.Series, is_mixed: bool) -> Column:
    sample = _sample(cells)
    has_numbers = len(sample) < _SAMPLE_ROWS / 2 or any(map(looks_numeric, sample))
    numbers = NumberText.of(cells) if has_numbers else None
    if numbers is None or _are_classes(numbers):
        return _words(name, cells.map(cell_text, na_action="ignore") if is_mixed else cells, sample)
    if numbers.own_mark() is None and numbers.ambiguous.any() and np.isnan(numbers.typed).all():
        example = numbers.text[int(numbers.ambiguous.argmax())].as_py()
        # Text in a DataFrame follows Python, where 1.234 is a fraction.
        if "," in example:
            doubt = Note(
                f'{name} holds text such as "{example}", where the comma may mark decimals or '
                "thousands.",
                Remedy("convert it to numbers"),
                Remedy("when you open its file", "decimal"),
            )
            return Column(name, "text", cells, doubt=doubt)
    return _numbers(name, numbers)


def _are_classes(numbers: NumberText) -> bool:
    """Whether a few numbers and a few words all recur, as "12 yrs" and "13-15 yrs" do."""
    n_strays = int(np.count_nonzero(numbers.strays))
    if n_strays < max(4, 0.05 * np.count_nonzero(~numbers.missing)):
        return False
    n_words = len(numbers.text.filter(numbers.strays).unique())
    return n_strays >= 3 * n_words and len(pd.unique(numbers.values("."))) <= _MOST_CLASSES


def _numbers(name: str, numbers: NumberText) -> Column:
    mark = numbers.own_mark()
    values, unread = numbers.values(mark or "."), numbers.strays
    if not np.isnan(numbers.typed).all():
        # Among typed numbers, a lone "1,234" has nothing to show what its comma means.
        unread = unread | (numbers.ambiguous & matches(numbers.digits, ",") & ~numbers.censored)
        values[unread] = np.nan
    censored = Censored()
    if len(bounded := np.flatnonzero(numbers.censored)):
        censored = Censored(bounded, numbers.below[bounded], numbers.bounds(mark or ".")[bounded])
    column = Column(name, "number", pd.Series(values, copy=False), numbers.words(unread), censored)
    return replace(column, labels=numbers.text.to_pandas()) if numbers.is_code() else column
