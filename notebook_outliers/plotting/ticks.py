"""Where the ticks of an axis go, and what they say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.ticker import MaxNLocator

from .._numeric.arrays import Floats

# Days from 1970 that stay well inside the years 1 to 9999.
_CALENDAR = (-350_000, 2_000_000)
_SUFFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


class Ticks(NamedTuple):
    places: Floats
    labels: list[str]


def compact(value: float, digits: int = 6, suffix_from: float = 1e3) -> str:
    """Write a round number in few characters, such as "2.5k" or "1e-6"."""
    for size, suffix in _SUFFIXES:
        if max(size, suffix_from) <= abs(value) < 1000 * size:
            return f"{value / size:.{digits}g}{suffix}"
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa


def number_ticks(low: float, high: float, most: int, whole: bool = False) -> Ticks:
    """Return round numbers, with as many digits as tell them apart."""
    locator = MaxNLocator(min(max(most, 3), 10), steps=[1, 2, 5, 10], integer=whole)
    places = np.asarray(locator.tick_values(low, high), dtype=np.float64)
    places = places[(places >= low) & (places <= high)]
    places[np.abs(places) < 1e-9 * (high - low)] = 0.0
    size = max(abs(low), abs(high))
    digits = int(np.clip(np.log10(size / (high - low)) + 4, 6, 16))
    suffix_from = 1e3 if size >= 1e5 else np.inf
    return Ticks(places, [compact(place, digits, suffix_from) for place in places.tolist()])


def date_ticks(low: float, high: float, most: int) -> Ticks:
    """Tables count days from 1970, as matplotlib does."""
    first, last = np.clip([low, high], *_CALENDAR)
    # A calendar has no ticks beyond its ends, or within a second.
    if last - first < 1e-4:
        return Ticks(np.empty(0), [])
    locator = AutoDateLocator(minticks=2, maxticks=max(most, 6))
    places = np.asarray(locator.tick_values(*num2date([first, last])), dtype=np.float64)
    places = places[(places >= low) & (places <= high)]
    return Ticks(places, ConciseDateFormatter(locator).format_ticks(places) if len(places) else [])


def level_ticks(names: Sequence[str], low: float, high: float, most: int) -> Ticks:
    """Return the categories in view, at 0, 1, 2 and so on, or every so many of them."""
    first, last = (int(np.clip(end, 0, len(names))) for end in (np.ceil(low), np.floor(high) + 1))
    shown = range(first, last, (last - first - 1) // max(most, 1) + 1 or 1)
    return Ticks(np.array(shown, dtype=np.float64), [names[level] for level in shown])
