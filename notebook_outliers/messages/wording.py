"""Counts, lists and numbers as they appear in notes and reasons."""

import math
from collections.abc import Sequence

_MOST_DIGITS = 15


def count(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(
    items: Sequence[str], total: int | None = None, limit: int = 8, last: str = "and"
) -> str:
    """Return "a, b and c", or "a, b and 5 more" where `items` begins a list of `total`."""
    shown = list(items[:limit])
    if hidden := (total or len(items)) - len(shown):
        shown.append(f"{hidden:,} more")
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def agree(items: Sequence[str], singular: str, plural: str) -> str:
    """Return the listed items followed by the phrase that suits their number."""
    return f"{listing(items)} {singular if len(items) == 1 else plural}"


def number(value: float, decimals: int) -> str:
    """Write `value` with the decimals of its column, or more where it would show as zero."""
    size = abs(value)
    if size == 0 or not math.isfinite(value):
        return f"{value + 0.0:.{min(max(decimals, 0), 3)}f}"
    if size < 1e-4 or size >= 1e15:
        digits = math.floor(math.log10(size)) + decimals
        return f"{value:.{min(max(digits, 2), _MOST_DIGITS)}e}"
    # A column of very unequal values must not pad its large ones past what a float holds.
    decimals = max(min(decimals, _MOST_DIGITS - math.ceil(math.log10(size))), 0)
    if size < 10.0 ** (1 - decimals) and abs(round(value, decimals) - value) > 0.01 * size:
        return f"{value:.3g}"
    return f"{value:{',' if size >= 10_000 else ''}.{decimals}f}"


def score(value: float) -> str:
    """Write an outlier score, with enough digits to show on which side of 1 it lies."""
    if math.isnan(value):
        return ""
    if abs(value) >= 1e5 or 0 < abs(value) < 0.001:
        return f"{value:.1e}"
    if 0 < abs(value) < 0.01:
        return f"{value:.3f}"
    if abs(value) >= 10:
        return f"{value:,.{int(abs(value) < 100)}f}"
    return f"{max(value, 1.01) if value > 1 else value:.2f}"
