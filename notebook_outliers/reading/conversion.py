"""The view of one saved column that is used for measuring: numbers, dates or labels."""

import contextlib
import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .codes import may_be_codes, needs_its_spelling
from .numbers import MISSING_MARKS, NumberText, is_missing, is_plain
from .sheet import Cells
from .text import as_text, matches

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NO_NUMBER = pa.array(sorted({f(m) for m in MISSING_MARKS for f in (str, str.upper, str.title)}))
# In a column of words "None" and "-" may be answers, so fewer marks count as missing there.
NO_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT")
_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
# From here on a whole number is likelier an ID than an amount, and a float would print it badly.
_LONG_WHOLE = 10**9


class Pending(NamedTuple):
    """A column of numbers whose text waits for the decimal mark."""

    numbers: NumberText

    def read(self, mark: str) -> pd.Series:
        """A stray word stays in its cell, so that a report can quote it. So does a bound."""
        numbers = self.numbers
        worded, cells = numbers.strays | numbers.censored, None
        if not numbers.marked.any() and np.isnan(numbers.typed).all():
            # IDs can have more digits than a float keeps.
            digits = pc.if_else(worded | numbers.missing, None, numbers.digits)
            with contextlib.suppress(pa.ArrowInvalid):
                cells = _whole_numbers(digits.cast(pa.int64()))
        if cells is None:
            cells = _whole_if_possible(numbers.values(mark))
        if not worded.any():
            return cells
        objects = cells.to_numpy(dtype=object, na_value=np.nan, copy=True)
        objects[worded] = numbers.text.filter(worded).to_pylist()
        # Whoever reads the frame has to take a bound's digits without knowing the file's mark.
        for at, bound in enumerate(numbers.bounds(mark)) if numbers.censored.any() else ():
            if bound == bound and (mark == "," or "," in objects[at]):
                sign = re.split("[^<>=≤≥]", objects[at])[0]
                objects[at] = sign + np.format_float_positional(bound, trim="-")
        return pd.Series(objects, dtype=object)


def convert(cells: Cells, mark: str | None, typed_beside: bool) -> pd.Series | Pending:
    """Return the view of a column, given the decimal mark that the file has shown so far.

    `typed_beside` says that other columns of the workbook hold numbers, so text is meant as text.
    """
    if not isinstance(cells, pd.Series):
        plain = _plain_numbers(cells, mark)
        return _from_text(cells) if plain is None else plain
    if cells.dtype != object:
        return _whole_if_possible(cells.to_numpy())
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {str}:
        return _from_text(pa.chunked_array([as_text(cells)]), keep_digits=typed_beside)
    empty = [isinstance(c, str) and (not c.strip() or c in (*_ERRORS, "#N/A")) for c in cells]
    cells = cells.mask(empty, None)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds - {str} <= {datetime.date, datetime.datetime} and _only_marks(cells):
        moments = [None if isinstance(cell, str) else cell for cell in cells]
        return pd.Series(np.array(moments, dtype="datetime64[us]"))
    if kinds.isdisjoint((int, float)):
        return cells.infer_objects()
    numbers = NumberText.of(cells)
    if numbers is not None and not needs_its_spelling(numbers.spelled):
        return Pending(numbers)
    whole = [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells]
    return pd.Series(whole, dtype=object)


def _only_marks(cells: pd.Series) -> bool:
    return all(is_missing(cell.strip()) for cell in cells if isinstance(cell, str))


def _plain_numbers(text: pa.ChunkedArray, mark: str | None) -> pd.Series | None:
    """Return the column if it is nothing but digits and gaps, which is many times quicker."""
    first = [cell for cell in map(str.strip, text[:32].to_pylist()) if not is_missing(cell)]
    if not first or not all(is_plain(cell, mark) for cell in first):
        return None
    whole = all(cell.lstrip("-").isdigit() for cell in first)
    if mark == "," and not whole:
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    try:
        numbers = text.cast(pa.int64() if whole else pa.float64())
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
        text = pc.if_else(pc.is_in(text, _NO_NUMBER), None, text)
        try:
            numbers = text.cast(pa.int64() if whole else pa.float64())
        except pa.ArrowInvalid:
            return None
    if whole:
        # Arrow also takes 007 and 0x1F.
        exact = pc.all(pc.equal(numbers.cast(text.type), text)).as_py()
        return _whole_numbers(numbers) if exact else None
    if may_be_codes(text, first):
        return None
    return _whole_if_possible(np.concatenate([part.to_numpy(False) for part in numbers.chunks]))


def _from_text(saved: pa.ChunkedArray, keep_digits: bool = False) -> pd.Series | Pending:
    text = pc.utf8_trim_whitespace(saved).cast(pa.large_string())
    numbers = NumberText.of(text)
    if numbers is None:
        return _words(text)
    spelled = numbers.spelled
    stored_as_text = keep_digits and len(spelled) and matches(spelled, r"^\d+$").all()
    if stored_as_text or needs_its_spelling(spelled):
        return pc.if_else(numbers.missing, None, numbers.text).to_pandas()
    return Pending(numbers)


def _words(text: pa.ChunkedArray) -> pd.Series:
    marks = pc.is_in(text, pa.array(NO_TEXT + _ERRORS))
    if pc.any(marks).as_py():
        # Among other capitals NA is Namibia, or North America.
        if matches(text.filter(pc.invert(marks))[:1000], "^[A-Z]{2,5}$").mean() > 0.9:
            marks = pc.and_(marks, pc.not_equal(text, "NA"))
        text = pc.if_else(marks, None, text)
    first = text.drop_null()[:1].to_pylist()
    if first and _ISO_DATE.match(first[0]):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.timestamp("us")).to_pandas()
    if first and first[0].lower() in ("true", "false"):
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.bool_()).to_pandas()
    return text.to_pandas()


def _whole_numbers(numbers: pa.Array | pa.ChunkedArray) -> pd.Series:
    low, high = (end or 0 for end in pc.min_max(numbers).as_py().values())
    if numbers.null_count and max(-low, high) >= _LONG_WHOLE:
        return numbers.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return pd.Series(np.require(numbers.to_numpy(zero_copy_only=False), requirements="W"))


def _whole_if_possible(values: np.ndarray) -> pd.Series:
    for part in (values[:32], values):
        if not ((part == np.rint(part)) & (np.abs(part) < 2**53) | np.isnan(part)).all():
            return pd.Series(np.require(values, requirements="W"), copy=False)
    return _whole_numbers(pa.array(values, from_pandas=True).cast(pa.int64()))
