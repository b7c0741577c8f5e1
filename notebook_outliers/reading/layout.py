"""Where the table lies in a sheet that also has titles, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_low
from typing import NamedTuple

import numpy as np

from ..messages.remedies import Note, Refusal, Remedy
from ..messages.wording import count
from .numbers import is_missing, looks_numeric
from .sheet import Preview, ReadingOptions

HEAD_ROWS = 80
NO_ROWS = "it has a header but no rows."

_UNIT = re.compile(
    r"[(\[].*|.*[/%‰°µμ²³$€£].*|[kcdmnpMG]?(m[23]?|g|[lL]|s|Pa|Wh?|V|A|Hz|J|N|B|mol|bar)|[CFKTt]"
    r"|(?i:deg.*|min|sec|hr?s?|d|yrs?|(minute|second|hour|day|week|month|year|unit|count)s?"
    r"|pp[mbt]|lbs?|oz|ft|in|ha|mph|rpm|psi|kcal|mmhg|bpm|db|usd|eur|gbp|chf|percent|pcs|n)"
)
_DIGITS, _LETTER = re.compile(r"\d+"), re.compile(r"[^\W\deE]")

Row = Sequence[str]


class FileLayout(NamedTuple):
    """The column names, and the number of rows that come before the first row of data.

    `headings` are the names as they were saved, in row number `header`, which is 0 for none.
    """

    names: list[str]
    start: int
    notes: list[str]
    headings: list[str]
    header: int


def preview_of(rows: list[list[str]], found: ReadingOptions) -> Preview:
    """Return the first rows of a file, with the header among them unless that was given."""
    if found.get("header") is None:
        with suppress(Refusal):
            found = {**found, "header": find_layout(rows[:HEAD_ROWS]).header}
    return Preview(rows, found)


def find_layout(head: Sequence[Row], header: int | None = None) -> FileLayout:
    """Find the header among the first rows, or take row number `header`, counted from 1."""
    rows = [[cell.strip() for cell in row] for row in head]
    filled = [i for i, row in enumerate(rows) if any(row)]
    if not filled:
        raise Refusal("it is empty.")
    if header is not None:
        if header > len(rows):
            cause = f"it has {count(len(rows), 'line')}, so line {header:,} is not its header."
            raise Refusal(cause, Remedy("to name another", "header"))
        if header == 0:
            return FileLayout([], 0, [], [], 0)
        return FileLayout(rows[header - 1], header, [], list(head[header - 1]), header)

    body = [rows[i] for i in filled[len(filled) // 2 :]]
    numeric = _numeric_columns(body)
    typical = median_low(_n_filled(row) for row in body)
    first = _first_data_row(rows, filled, numeric, typical)
    if first >= len(rows):
        raise Refusal(NO_ROWS)
    # A title fills one or two cells, and a header about as many as the data do.
    above = [i for i in filled if i < first and 2 * _n_filled(rows[i]) > min(typical, 4) - 0.5]
    above = [i for i in above if _n_filled(rows[i]) > 1 or len(rows[i]) == len(rows[first])]
    above = [i for i in above if _is_heading(rows[i], numeric)]
    if len(above) > 1 and _is_title(head[above[0]], head[above[1]], numeric):
        above = above[1:]
    above = [i for i in above if not _is_record(rows, i, above, body, numeric)]
    if not above and _names_by_numbers(rows[first], body, numeric):
        above = [first]
    if not above:
        skipped = _skipped([rows[i] for i in filled if i < first])
        advice = Remedy("if it has one", "header")
        note = Note("The file has no header, so its columns are numbered.", advice)
        return FileLayout([], first, [*skipped, note], [], 0)

    def merit(i: int) -> tuple[bool, int, int]:
        """Not a row of units; then the fullest; then the nearest to the data."""
        is_units = i - 1 in above and _is_units(rows, i, numeric)
        return not is_units, sum(not is_missing(cell) for cell in rows[i]), i

    at = max(above, key=merit)
    own, names = _own_names(rows[at]), _names(rows, at)
    notes = _skipped([rows[i] for i in filled if i < at - (names != own)])
    if names != own:
        notes.append(f"The names of the columns were put together from lines {at} and {at + 1}.")
    start = at + 1
    if start < first and _is_units(rows, start, numeric):
        notes.append(f"The row of units below the header was skipped: {quoted(rows[start])}.")
        start += 1
    headings = [h if n == o else n for h, n, o in zip(head[at], names, own, strict=True)]
    return FileLayout(names, start, notes, headings, at + 1)


def _is_title(upper: Row, lower: Row, numeric: list[int]) -> bool:
    """Whether "Penguins, Palmer" stands over "x,y", as the space after its comma shows."""
    is_prose = len(upper) == 2 == len(lower) and upper[1][:1] == " " != lower[1][:1]
    words = _cells(lower, numeric)[1]
    return is_prose and len(set(words)) == len(words) and not all(map(_UNIT.fullmatch, words))


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def _numeric_columns(body: Sequence[Row]) -> list[int]:
    votes = np.zeros(max(map(len, body)), dtype=int)
    for row in body[:16]:
        votes[: len(row)] += [0 if is_missing(c) else 1 if looks_numeric(c) else -1 for c in row]
    return np.flatnonzero(votes > 0).tolist()


def _cells(row: Row, numeric: list[int]) -> tuple[list[str], list[str]]:
    """Return the numbers and the words that a row has in the numeric columns."""
    cells = [row[j] for j in numeric if j < len(row) and not is_missing(row[j])]
    return [c for c in cells if looks_numeric(c)], [c for c in cells if not looks_numeric(c)]


def _is_heading(row: Row, numeric: list[int]) -> bool:
    numbers, words = _cells(row, numeric)
    return not numeric or len(words) >= max(len(numbers), 1) or _is_scale(numbers)


def _is_scale(numbers: list[str]) -> bool:
    """Headings can be numbers too: years, wavelengths, or the 0, 1, 2 of an unnamed frame."""
    try:
        values = np.array(numbers, dtype=float)
    except ValueError:
        return False
    steps = np.diff(values) if np.isfinite(values).all() else np.zeros(0)
    if len(steps) == 0 or not all(map(str.isdigit, numbers)):
        return len(steps) >= 4 and steps.min() > 0 and np.ptp(steps) < 0.05 * steps.min()
    years = values.min() >= 1800 and values.max() <= 2100
    even = np.ptp(steps) == 0 and (len(steps) >= 3 or (values[0] == 0 and steps[0] == 1))
    return bool(steps.min() > 0 and (years or even))


def _names_by_numbers(row: Row, body: Sequence[Row], numeric: list[int]) -> bool:
    """Whether what look like numbers are headings: "400nm", "1st", a year, or doses in order."""
    pairs = [(row[j], _column(body, j)) for j in numeric if j < len(row) and row[j]]
    if len(body) < 4 or row in body or not pairs or len({c for c, _ in pairs}) < len(numeric):
        return False
    if all(_is_foreign(cell, below) for cell, below in pairs):
        return True
    whole = [(int(cell), below) for cell, below in pairs if cell.isdecimal()]
    values = [value for value, _ in whole]
    if len(values) < max(3, len(pairs) - 1) or sorted(values) not in (values, values[::-1]):
        return False
    return (
        1800 <= min(values) <= max(values) <= 2100
        or bool(_cells(row, numeric)[1])
        or not any(cell.isdecimal() for _, below in whole for cell in below)
    )


def _column(body: Sequence[Row], j: int) -> list[str]:
    return [row[j] for row in body if j < len(row) and not is_missing(row[j])]


def _is_foreign(cell: str, below: list[str]) -> bool:
    if _LETTER.search(cell):
        return not any(map(_LETTER.search, below))
    is_year = cell.isdecimal() and 1800 <= int(cell) <= 2100
    return is_year and not any(len(other) in (3, 4) and other.isdecimal() for other in below)


def _is_record(
    rows: Sequence[Row], i: int, above: list[int], body: Sequence[Row], numeric: list[int]
) -> bool:
    """Whether a row below the header is one of data, with "refused" or "tbd" for its numbers."""
    top = i
    while top - 1 in above:
        top -= 1
    names = rows[top]
    is_header = all(names[1:]) and len(set(names)) == len(names) >= _n_filled(rows[i])
    if top == i or not numeric or not is_header or names[0].startswith("#"):
        return False
    if _cells(names, numeric)[0] or _is_units(rows, i, numeric):
        return False
    labels = [(c, _column(body, j)) for j, c in enumerate(rows[i]) if c and j not in numeric]
    if any(_DIGITS.sub("0", c) in {_DIGITS.sub("0", b) for b in below} for c, below in labels):
        return True
    words = _cells(rows[i], numeric)[1]
    # These may be units in another language, which do least harm as a record.
    if len(words) > 1 and all(len(word) <= 6 for word in words) and top == i - 1:
        return True
    # Of two columns, a title with a comma in it would pass for the header.
    return len(set(words)) == 1 and len(numeric) + len(names) > 3


def _first_data_row(
    rows: Sequence[Row], filled: list[int], numeric: list[int], typical: int
) -> int:
    if not numeric:
        widest = next(i for i in filled if _n_filled(rows[i]) >= typical)
        return widest + 1
    for n, i in enumerate(filled):
        numbers, words = _cells(rows[i], numeric)
        if len(numbers) <= len(words) and not (numbers and _has_header(rows, filled[:n], typical)):
            continue
        below = [rows[k] for k in filled[n + 1 : n + 7]]
        scales_below = any(_is_scale(_cells(row, numeric)[0]) for row in below[:3])
        if _is_scale(numbers) and not scales_below and not _has_header(rows, filled[:n], typical):
            continue
        # "Exported, 2024" has a number too, but the real header is still to come.
        header_below = any(
            _n_filled(row) >= max(typical, 2) and not _cells(row, numeric)[0]
            for row in below
            if len(_cells(row, numeric)[1]) == len(numeric)
        )
        if not header_below or _has_header(rows, filled[:n], max(typical, 3)):
            return i
    return filled[0] + 1


def _has_header(rows: Sequence[Row], above: list[int], typical: int) -> bool:
    return any(_n_filled(rows[i]) >= max(typical - 1, min(typical, 2)) for i in above)


def _is_units(rows: Sequence[Row], i: int, numeric: list[int]) -> bool:
    if i >= len(rows):
        return False
    if all(cell and not cell.strip("-") for cell in rows[i]) and len(rows[i]) > 1:
        return True
    numbers, words = _cells(rows[i], numeric)
    labelled = any(cell for j, cell in enumerate(rows[i]) if j not in numeric and cell != "-")
    known = 2 * sum(bool(_UNIT.fullmatch(word)) for word in words) >= len(words)
    # Where records have labels, a row without them is none. Elsewhere "ERR" must not be a unit.
    unlabelled = not labelled and len(numeric) < len(rows[i])
    # One word beside the row's labels is a stray in a row of data.
    enough = len(words) > 1 or (len(words) == 1 and not labelled and len(rows[i]) > 1)
    return enough and not numbers and (known or unlabelled) and _follows_names(rows, i, numeric)


def _follows_names(rows: Sequence[Row], i: int, numeric: list[int]) -> bool:
    return len(_cells(rows[i - 1], numeric)[1]) == len(numeric)


def _own_names(row: Row) -> list[str]:
    names = [" ".join(cell.split()) for cell in row]
    return [names[0].removeprefix("# "), *names[1:]]


def _names(rows: Sequence[Row], at: int) -> list[str]:
    """Where names repeat or lack, the row above tells them apart, as merged cells do."""
    names = _own_names(rows[at])
    groups, group = rows[at - 1] if at and _n_filled(rows[at - 1]) > 1 else [], ""
    repeated = {name for name, n in Counter(names).items() if n > 1}
    for j, cell in enumerate(groups[: len(names)]):
        group = cell or group
        if not names[j]:
            names[j] = cell
        elif names[j] in repeated:
            names[j] = f"{group} {names[j]}".strip()
    return names


def quoted(row: Row) -> str:
    text = ", ".join(filter(None, row))
    return f'"{text if len(text) <= 60 else text[:59] + "…"}"'


def _skipped(titles: Sequence[Row]) -> list[str]:
    if not titles:
        return []
    return [f"Skipped {count(len(titles), 'line')} above the table, from {quoted(titles[0])}."]
