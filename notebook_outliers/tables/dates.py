"""Dates that were saved as text."""

import re
from collections.abc import Sequence

import pandas as pd

_DATE_LIKE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[-. ]+[A-Z][a-z]{2,8}[-, ]+\d{2,4}"
    r"|[A-Z][a-z]{2,8}\.? \d\d?,? \d{4})([ T].*)?"
)
_NUMERIC = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")


def are_dates(sample: Sequence[str]) -> bool:
    """Whether nearly all of these cells are spelled as dates."""
    return sum(bool(_DATE_LIKE.fullmatch(cell)) for cell in sample) > 0.9 * len(sample)


def parse_dates(name: str, cells: pd.Series) -> pd.Series:
    """Return the dates, refusing a column that reads as well day first as month first."""
    codes, spellings = pd.factorize(cells.astype("string").str.strip())
    pairs = [(int(m[1]), int(m[2]), m.string) for m in map(_NUMERIC.match, spellings) if m]
    # Dots are only ever written day first.
    day_first = any(first > 12 or text[1:3].count(".") for first, _, text in pairs)
    month_first = any(second > 12 for _, second, _ in pairs)
    if day_first == month_first and (open_to_both := [t for a, b, t in pairs if a != b]):
        raise ValueError(
            f'{name} has dates such as "{open_to_both[0]}", which may put the day or the month '
            "first. Convert the column with pandas.to_datetime(..., dayfirst=True or False)."
        )
    spelling = "mixed" if pairs or not spellings.str.match(r"\d{4}-").all() else "ISO8601"
    moments = pd.to_datetime(
        spellings, format=spelling, dayfirst=day_first, errors="coerce", utc=True
    )
    return pd.Series(moments.take(codes, allow_fill=True, fill_value=pd.NaT))
