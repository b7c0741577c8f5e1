"""Numbers that are dates or parts of one: years, months, 20240131, serial days, Unix time."""

import re
from typing import Literal

import numpy as np

from .._numeric.arrays import Floats
from .names import names_a_quantity, words_of

Calendar = Literal["year", "month", "part", "hhmm", "yyyymm", "yyyymmdd", "moment"]

_YEAR = re.compile(r"\w*(year|jahr)|yr|yyyy|annee|ann?o|jaar|rok")
_MONTH = re.compile("month|monat|mois|mese?|maand")
_DATE = re.compile(r"\w*(date|datum)|fecha|timestamp|datetime|epoch")
_EVENT = re.compile("created|updated|modified|dob|born|when")
_LAST_WORD_PARTS = {"quarter": (1, 4), "qtr": (1, 4), "weekday": (0, 7), "dow": (0, 7)}
# "eggs_day" and "sales_week" are measurements, so these count only as a whole name.
_WHOLE_NAME_PARTS = {
    "day": (1, 366),
    "week": (1, 53),
    "hour": (0, 24),
    "minute": (0, 59),
    "year": (0, 99),
}
_RECENT_SERIAL_DAYS = (36_526, 51_136)
_UNIX_TIMES = [(1e8 * unit, 5e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]


def calendar_of(name: str, sample: Floats, whole: bool) -> Calendar | None:
    """Return which kind of date these finite numbers are, if any."""
    words = words_of(name)
    # "day1" and "year2020" hold what was measured then.
    is_telling = words and "per" not in words and not name[-1].isdigit()
    for calendar, (low, high) in _named_ranges(words, whole) if is_telling else ():
        # A few mistyped years do not make the column a measurement.
        if np.mean((sample >= low) & (sample <= high)) >= 0.9:
            return calendar
    if whole and _spell_clock_times(sample):
        return "hhmm"
    if sample[0] < 1800 or names_a_quantity(name):
        return None
    if _RECENT_SERIAL_DAYS[0] <= sample[0] <= _RECENT_SERIAL_DAYS[1] and _steps_by_days(sample):
        return "moment"
    if whole and _spell_days(sample):
        return "yyyymmdd"
    return "year" if whole and _look_like_years(sample) else None


def _named_ranges(
    words: tuple[str, ...], whole: bool
) -> list[tuple[Calendar, tuple[float, float]]]:
    ends, alone = (words[0], words[-1]), len(words) == 1
    ranges: list[tuple[Calendar, tuple[float, float]]] = []
    if any(map(_DATE.fullmatch, ends)) and "to" not in words:
        ranges += [("yyyymm", (190_001, 220_012)), ("yyyymmdd", (19_000_101, 22_001_231))]
        ranges += [("moment", span) for span in ((10_000, 80_000), *_UNIX_TIMES)]
    if (whole or alone) and any(map(_YEAR.fullmatch, words)):
        ranges.append(("year", (1000, 2200) if alone else (1500, 2100)))
    if whole and any(map(_MONTH.fullmatch, ends)):
        ranges.append(("month", (1, 12)))
    if whole and words[-1] in _LAST_WORD_PARTS:
        ranges.append(("part", _LAST_WORD_PARTS[words[-1]]))
    if whole and alone and words[0] in _WHOLE_NAME_PARTS:
        ranges.append(("part", _WHOLE_NAME_PARTS[words[0]]))
    if whole and words in (("day", "of", "year"), ("doy",), ("yday",)):
        ranges.append(("part", _WHOLE_NAME_PARTS["day"]))
    if any(map(_EVENT.fullmatch, ends)) or words in (("time",), ("day",)):
        ranges.append(("moment", _RECENT_SERIAL_DAYS))
    if words == ("time",):
        ranges += [("moment", span) for span in _UNIX_TIMES]
        ranges.append(("year", (1800, 2100)))
    return ranges


def _steps_by_days(sample: Floats) -> bool:
    steps = np.diff(sample)
    if len(steps) < 10 or not 0 < steps[0] <= 31:
        return False
    return bool(np.mean(abs(steps - steps[0]) < 1e-4) > 0.9)


def _spell_days(sample: Floats) -> bool:
    """Of all numbers of eight digits, only one in 27 has a month and a day in their places."""
    month, day = sample // 100 % 100, sample % 100
    valid = (abs(sample - 2e7) < 1e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return len(sample) >= 10 and bool(valid.mean() >= 0.9)


def _spell_clock_times(sample: Floats) -> bool:
    """Times of day such as 1745 never end in 60 to 99, as two amounts in five would."""
    if not 1000 < sample.max() < 1e5 or np.mean((sample >= 0) & (sample <= 2400)) < 0.98:
        return False
    hours, minutes = np.divmod(np.unique(sample), 100)
    is_varied = len(np.unique(hours)) >= 6 and len(np.unique(minutes)) >= 12
    return len(minutes) >= 30 and is_varied and bool(np.mean(minutes >= 60) < 0.04)


def _look_like_years(sample: Floats) -> bool:
    """Years stop at the present. A measurement near 2000 spreads to both sides, in a bell."""
    years = sample[(sample >= 1800) & (sample <= 2035)]
    if len(years) < max(0.98 * len(sample), 20):
        return False
    low, middle, high = np.quantile(years, [0.05, 0.5, 0.95])
    counts = np.unique(years, return_counts=True)[1]
    is_panel = len(counts) >= 3 and counts.min() >= max(2, counts.max() / 2)
    stops_short = high - low >= 25 and years.max() - high <= 0.1 * (high - low)
    return bool(middle >= 1900 and (is_panel or stops_short))
