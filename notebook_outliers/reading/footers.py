"""Which rows below a header are records, and not totals, footnotes or empty space."""

import re
from collections.abc import Mapping
from itertools import accumulate

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats, Ints, Mask
from ..messages.wording import count
from .layout import quoted
from .sheet import Cells
from .text import as_text, matches

_TOTAL = r"(grand |sub)?total[se]?|sum|summe|gesamt(summe)?|totaal|somme|suma|итого|合计|合計"
_CENTRE = r"mean|average|median|mittelwert|moyenne"
_SUMMARY = re.compile(rf"{_TOTAL}|{_CENTRE}|min|max|std|sd", re.I)
_FOOTNOTE = re.compile(r"[#*©`†(]|(source|quelle|notes?|generated|exported|end of)\b", re.I)
_MOST_FOOTERS = 20


def record_rows(frame: pd.DataFrame, cells: Mapping[str, Cells], notes: list[str]) -> Ints:
    """Return the rows to keep of a view and its saved `cells`, and add notes on the others.

    Where records have labels, a row without even those is a gap. In a table of numbers alone it
    may be a record with every value missing, so it stays. So does one that says NA.
    """
    empty = _without_values(frame)
    filled, end = np.flatnonzero(~empty), len(frame)
    footers: list[list[str]] = []
    while len(filled) > 1 and len(footers) < _MOST_FOOTERS:
        after_gap = filled[-1] - filled[-2] > 1
        last = [cell for cell in frame.iloc[filled[-1]] if not pd.isna(cell)]
        if not _is_footer(frame.iloc[: filled[-1] + 1], last, after_gap, bool(footers)):
            break
        footers.append(list(map(str, last)))
        filled, end = filled[:-1], filled[-2] + 1
    if footers:
        what = count(len(footers), "line")
        notes.append(f"Skipped {what} of totals or remarks at the end: {quoted(footers[-1])}.")
    if not empty.any():
        return np.arange(end)
    empty[empty] = ~_have_letters(cells, np.flatnonzero(empty))
    rows = np.flatnonzero(~empty[:end])
    if len(rows) and all(dtype.kind in "if" for dtype in frame.dtypes):
        return np.arange(rows[-1] + 1)
    if len(rows) and (n_skipped := int(rows[-1]) + 1 - len(rows)):
        notes.append(f"Skipped {count(n_skipped, 'empty row')}.")
    return rows


def _without_values(frame: pd.DataFrame) -> Mask:
    empty = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        empty &= column.isna().to_numpy()
        if not empty.any():
            break
    return empty


def _have_letters(cells: Mapping[str, Cells], rows: Ints) -> Mask:
    """The errors of formulas that were filled down too far, such as #N/A, do not count."""
    taken = (column.take(rows) for column in cells.values())
    text = (as_text(column) if isinstance(column, pd.Series) else column for column in taken)
    return np.any([matches(column, r"^[^#]*\pL") for column in text], axis=0)


def _is_footer(
    frame: pd.DataFrame, cells: list[object], after_gap: bool, above_footer: bool
) -> bool:
    words = [cell.strip() for cell in cells if isinstance(cell, str)]
    lone_text = len(cells) == len(words) == 1 and frame.shape[1] > 1
    if lone_text and (after_gap or _FOOTNOTE.match(words[0]) or len(words[0].split()) > 5):
        return True
    numbers = [_as_array(cells) for _, cells in frame.items() if cells.dtype.kind in "if"]
    numbers = [values for values in numbers if np.isfinite(values[-1]) and values[-1] != 0]
    label = words[0].rstrip(":") if words else ""
    # Total is also a company, Max a first name, and Average a rating.
    if re.fullmatch(_TOTAL, label, re.I):
        return not numbers or any(_ends_in_its_sum(values, 0.1) for values in numbers)
    if _SUMMARY.fullmatch(label):
        labels = frame.iloc[:, [str(cell).strip() for cell in frame.iloc[-1]].index(words[0])]
        in_a_block = above_footer or _SUMMARY.fullmatch(str(labels.iloc[-2]))
        central = re.fullmatch(_CENTRE, label, re.I) and all(map(_ends_in_its_centre, numbers))
        return bool((in_a_block or central) and (labels == words[0]).sum() == 1)
    others = (not (_ends_in_its_largest(v) and _ends_in_its_sum(v, 1e-4)) for v in numbers)
    return bool(numbers) and all(n < len(numbers) / 2 for n in accumulate(others))


def _as_array(cells: pd.Series) -> Floats:
    """Whole numbers stay as they are, since a copy of each column would show in the time."""
    return np.asarray(cells, dtype=None if isinstance(cells.dtype, np.dtype) else float)


def _ends_in_its_sum(values: Floats, tolerance: float) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        total = values[:-1].sum(dtype=float)
        total = np.nansum(values[:-1]) if np.isnan(total) else total
        return bool(abs(total - values[-1]) <= tolerance * abs(total) < np.inf)


def _ends_in_its_largest(values: Floats) -> bool:
    """A few values, or gains and losses, can add up to an ordinary one by chance."""
    if any((np.abs(part) >= abs(values[-1])).any() for part in (values[:-1][:100], values[:-1])):
        return False
    return bool(np.count_nonzero(values) > 10)


def _ends_in_its_centre(values: Floats) -> bool:
    """Whether the last value is the mean or the median of the others, perhaps rounded."""
    last, others = values[-1], values[:-1][np.isfinite(values[:-1])]
    if not len(others):
        return True
    slack = max(0.1 * others.std(), 0.5 * (last % 1 == 0))
    return bool(min(abs(last - others.mean()), abs(last - np.median(others))) <= slack)
