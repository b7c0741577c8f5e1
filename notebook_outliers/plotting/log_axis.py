"""A logarithmic axis, for a column whose rows would otherwise huddle in a corner of the plot."""

from typing import NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats
from .ticks import Ticks, compact

# How many times as far the upper 5% lie from the median as the lower 5% do.
_LOPSIDED = 5.0
_MULTIPLES = ((1, 2, 3, 4, 5, 6, 7, 8, 9), (1, 2, 5), (1,))


class LogAxis(NamedTuple):
    """Logarithmic above `unit`, and linear below it so that zero and an ellipse have a place."""

    unit: float

    @classmethod
    def suiting(cls, sample: Floats) -> Self | None:
        """Return an axis if the bulk of the values is strongly skewed. A few wild ones are not."""
        low, median, high = np.quantile(sample, [0.05, 0.5, 0.95], method="nearest")
        if low < 0 or median == low or (high - median) / _LOPSIDED <= median - low:
            return None
        return cls(float(np.quantile(sample[sample > 0], 0.01, method="lower")))

    def place(self, values: Floats) -> Floats:
        """Return where the values lie on the axis."""
        with np.errstate(over="ignore"):
            return np.arcsinh(np.clip(values / self.unit, -1e300, 1e300))

    def ticks(self, low: float, high: float, most: int) -> Ticks:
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
            values = np.sinh(places.clip(-700, 700)) * self.unit
            digits = int(np.clip(3 - np.log10(high - low), 4, 16))
            return Ticks(places, [compact(value, digits) for value in values])
        return Ticks(places[inside], [compact(value) for value in values[inside]])
