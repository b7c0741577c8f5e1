"""A logarithmic axis, for a column whose rows would otherwise huddle in a corner of the plot."""

from typing import NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats

_SAMPLE_ROWS = 4000
# How many times as far the upper 5% lie from the median as the lower 5% do.
_LOPSIDED = 5.0
_MULTIPLES = ((1, 2, 3, 4, 5, 6, 7, 8, 9), (1, 2, 5), (1,))


class LogAxis(NamedTuple):
    """Logarithmic above `unit`, and linear below it so that zero and an ellipse have a place."""

    unit: float

    @classmethod
    def suiting(cls, values: Floats) -> Self | None:
        """Return an axis if the bulk of the values is strongly skewed. A few wild ones are not."""
        sample = values[:: len(values) // _SAMPLE_ROWS + 1]
        sample = sample[np.isfinite(sample)]
        if not len(sample):
            return None
        low, median, high = np.quantile(sample, [0.05, 0.5, 0.95], method="nearest")
        if low < 0 or median == low or (high - median) / _LOPSIDED <= median - low:
            return None
        return cls(float(np.quantile(sample[sample > 0], 0.01, method="lower")))

    def place(self, values: Floats) -> Floats:
        """Return where the values lie on the axis."""
        with np.errstate(over="ignore"):
            return np.arcsinh(np.clip(values / self.unit, -1e300, 1e300))

    def ticks(self, low: float, high: float, most: int) -> tuple[Floats, list[str]]:
        """Return the places and labels of at most so many round values between two places."""
        first = int(np.ceil(np.log10(self.unit)))
        decades = 10.0 ** np.arange(first, 308)
        for multiples in _MULTIPLES:
            values = np.r_[0.0, np.outer(decades, multiples).ravel()]
            places = self.place(values)
            inside = np.flatnonzero((places >= low) & (places <= high))
            if len(inside) <= most and np.all(np.diff(places[inside]) > (high - low) / most / 2):
                break
        inside = inside[:: max(len(inside) - 1, 0) // most + 1]
        if len(inside) < 2:
            # Zoomed in between two round values.
            places = np.linspace(low, high, 7)[1::2]
            return places, [f"{value:.6g}" for value in np.sinh(places) * self.unit]
        return places[inside], [_short(value) for value in values[inside]]


def _short(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if size <= value < 1000 * size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"
