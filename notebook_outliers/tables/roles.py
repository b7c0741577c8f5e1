"""Which numeric columns are labels: row numbers, IDs, codes and parts of a date.

Losing a measurement hides its errors, so a name alone is never enough: the values must agree.
"""

import re

import numpy as np

from .._numeric.arrays import Floats

ROW_NUMBER, IDENTIFIER, CODE, DATE, TWO_VALUED = (
    "row numbers",
    "IDs",
    "codes",
    "dates",
    "two values",
)


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ID_WORDS = _vocabulary(
    "id uid uuid guid identifier rowid rownames unnamed zip zipcode postcode postal plz fips "
    "phone telephone fax ssn isbn ean upc sku barcode code"
)
_FUSED_ID = re.compile(
    "(user|cust|customer|order|item|product|patient|subject|subj|sample|record|case|person|"
    "student|school|emp|employee|store|site|station|movie|player|team|firm|house|hh|obs|p|pat|geo|dist)(id|no)"
)
_NUMBERING_WORDS = _vocabulary(
    "no nr num number index idx key row serial seq obs case record subject patient participant "
    "sample ref account invoice order ticket customer"
)
_NUMBERED_THINGS = _vocabulary(
    "account invoice order ticket customer serial part sample patient subject case record "
    "employee student member policy card reference tracking receipt batch lot tag"
)
_CATEGORY_WORDS = _vocabulary(
    "class group type category cat label cluster species sex gender race region state country "
    "county district site batch block treatment trt status dept department"
)
# As a whole name, over numbers that come in runs, these say which one and not how many.
_UNITS_OF_STUDY = _vocabulary(
    "animal case center centre chick city cluster experiment expt family firm household judge "
    "litter lot mouse person plant player plot pot rat rep replicate run school station store "
    "team tree trial tube wave"
)
# A life table has every age once, and an experiment every dose.
_QUANTITY_WORDS = _vocabulary(
    "age altitude amount concentration conc count depth distance dose height length level mass "
    "pressure price score size speed temp temperature value volume wavelength weight width "
    "mm cm km kg"
)
_CALENDAR = {
    **dict.fromkeys(("year", "yr", "yyyy", "jahr", "année", "año", "anno", "ano"), (1000, 2200)),
    **dict.fromkeys(("month", "monat", "mois", "mes"), (1, 12)),
    **dict.fromkeys(("quarter", "qtr"), (1, 4)),
    **dict.fromkeys(("weekday", "dow", "wday"), (0, 7)),
}
# "eggs_per_day" and "sales_week" are measurements, so these count only as a whole name.
_CALENDAR_ALONE = {"day": (1, 366), "week": (1, 53), "hour": (0, 24), "year": (0, 99)}
_DATE_WORDS = frozenset(("date", "datum", "timestamp", "datetime", "epoch"))
_EVENT_WORDS = frozenset(("created", "updated", "modified", "dob", "born", "when"))
_RECENT_SERIAL_DAYS = (36_526, 51_136)
# Spreadsheet serial days, yyyymm, yyyymmdd, and Unix time in seconds to nanoseconds.
_DATE_RANGES = (
    (10_000, 80_000),
    (190_001, 220_012),
    (19_000_101, 22_001_231),
    *((1e8 * unit, 5e9 * unit) for unit in (1, 1e3, 1e6, 1e9)),
)
_SAMPLE_ROWS = 1000


def _words(name: str) -> list[str]:
    """Split "orderID", "Order No." and "order_id" alike."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z])", " ", name).replace("#", " number ")
    return re.findall(r"[^\W\d_]+", spaced.lower())


def label_role(name: str, values: Floats) -> str | None:
    """Return what a column of finite numbers labels, or None for a measurement."""
    words = _words(name)
    sample = values[:: len(values) // _SAMPLE_ROWS + 1]
    whole = bool((sample == np.rint(sample)).all())
    # "day1" and "year2020" hold what was measured then.
    if not name[-1].isdigit() and _is_calendar(words, sample, whole):
        return DATE
    if not whole:
        return None
    if _QUANTITY_WORDS.isdisjoint(words) and _counts_rows(values):
        return ROW_NUMBER
    if words and (role := _named_role(words, sample)):
        return role
    return TWO_VALUED if _is_indicator(values, sample) else None


def _is_calendar(words: list[str], sample: Floats, whole: bool) -> bool:
    if not words or "per" in words:
        return False
    ranges: list[tuple[float, float]] = []
    if _DATE_WORDS & {words[0], words[-1]} and "to" not in words:
        ranges += _DATE_RANGES
    if len(words) == 1 and words[0] in _CALENDAR_ALONE and whole:
        ranges.append(_CALENDAR_ALONE[words[0]])
    if whole or len(words) == 1:
        named = {words[0], words[-1]} & _CALENDAR.keys()
        # Only a year is recognisable enough to count at the start of a name.
        ranges += [_CALENDAR[w] for w in named if w == words[-1] or _CALENDAR[w][0] == 1000]
    if _EVENT_WORDS & {words[0], words[-1]} or _steps_by_days(sample):
        ranges.append(_RECENT_SERIAL_DAYS)
    if words in (["time"], ["day"]):
        ranges.append(_RECENT_SERIAL_DAYS)
    if words == ["time"]:
        ranges += [*_DATE_RANGES[3:], (1800, 2100)]
    # One mistyped year does not make the column a measurement.
    return any(np.mean((sample >= low) & (sample <= high)) >= 0.9 for low, high in ranges)


def _steps_by_days(sample: Floats) -> bool:
    steps = np.diff(sample)
    return (
        len(steps) >= 10
        and 0 < steps[0] <= 31
        and bool(np.mean(abs(steps - steps[0]) < 1e-4) > 0.9)
    )


def _counts_rows(values: Floats) -> bool:
    """Whole numbers that fill their range and never repeat: measurements would tie."""
    n_rows, low = len(values), values.min()
    span = values.max() - low + 1
    from_the_start = low in (0, 1) and span == n_rows and n_rows >= 5
    if not (from_the_start or (n_rows >= 50 and n_rows <= span <= 1.5 * n_rows)):
        return False
    return bool(np.bincount((values - low).astype(np.intp)).max() == 1)


def _named_role(words: list[str], sample: Floats) -> str | None:
    first, last = words[0], words[-1]
    if sample.min() < 0 or {"of", "per", "count", "total", "n"} & set(words[:-1]):
        return None
    if last in _ID_WORDS or first == "id" or _FUSED_ID.fullmatch(last):
        return IDENTIFIER
    distinct = np.unique(sample)
    if last in _CATEGORY_WORDS and len(distinct) <= len(sample) / 2 and distinct[-1] < 100:
        return CODE
    in_runs = np.count_nonzero(np.diff(sample)) < min(2 * len(distinct), len(sample) / 2)
    if len(words) == 1 and last in _UNITS_OF_STUDY and in_runs:
        return CODE
    if last not in _NUMBERING_WORDS:
        return None
    numbered = words[-2] if last in ("no", "nr", "num", "number") and len(words) > 1 else None
    if numbered in _NUMBERED_THINGS | _ID_WORDS:
        return IDENTIFIER
    unique = len(distinct) == len(sample)
    rising = unique and bool((np.diff(sample) > 0).all())
    enrols = words in (["subject"], ["patient"], ["participant"], ["customer"], ["account"])
    return IDENTIFIER if enrols or (len(words) == 1 and rising) else None


def _is_indicator(values: Floats, sample: Floats) -> bool:
    """Two small codes. A constant with one odd cell is no indicator: that cell is the finding."""
    if np.abs(sample).max() > 2:
        return False
    low, high = values.min(), values.max()
    at_low, at_high = np.count_nonzero(values == low), np.count_nonzero(values == high)
    if at_low + at_high != len(values) or (low, high) not in ((0, 1), (1, 2), (-1, 1)):
        return False
    return bool(min(at_low, at_high) > 1)
