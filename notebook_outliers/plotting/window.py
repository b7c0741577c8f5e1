"""The rectangle of data that a plot shows."""

from typing import NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats, Mask

_PADDING = 0.07
# How far beyond the rows a plot reaches to show an outline, as a share of their range.
_OUTLINE_REACH = 0.25
# Limits closer than this, as a share of their size, leave floats too few digits for pixels.
_FINEST = 1e-12
_TINY = 1e-290


def padded_range(values: Floats) -> tuple[float, float]:
    """Return limits a little wider than the finite values."""
    finite = np.isfinite(values)
    if not finite.any():
        return 0.0, 1.0
    low = float(values.min(where=finite, initial=np.inf))
    high = float(values.max(where=finite, initial=-np.inf))
    padding = (high - low) * _PADDING or abs(low) * _PADDING or 1.0
    padding = max(padding, _FINEST * max(abs(low), abs(high)), _TINY)
    return low - padding, high + padding


class Window(NamedTuple):
    """Limits in the units of the axes."""

    left: float
    right: float
    bottom: float
    top: float

    @classmethod
    def around(cls, x: Floats, y: Floats) -> Self:
        """Return a window that shows every point."""
        return cls(*padded_range(x), *padded_range(y))

    def reaching(self, outlines: Floats) -> "Window":
        """Return the window with room for outlines of shape (n_outlines, n_points, 2).

        One that lies far beyond a side gets none there, since it would be cut off all the same.
        """
        low, high = np.array(self[::2]), np.array(self[1::2])
        span = high - low
        lows, highs = outlines.min(axis=1) - 0.02 * span, outlines.max(axis=1) + 0.02 * span
        lows = np.where(lows >= low - _OUTLINE_REACH * span, lows, low)
        highs = np.where(highs <= high + _OUTLINE_REACH * span, highs, high)
        low, high = np.vstack([low, lows]).min(axis=0), np.vstack([high, highs]).max(axis=0)
        return Window(*(float(limit) for limit in (low[0], high[0], low[1], high[1])))

    @property
    def is_drawable(self) -> bool:
        """Whether each axis runs upwards, over a span that floats can divide into pixels."""
        spans = ((self.left, self.right), (self.bottom, self.top))
        return all(
            max(_FINEST * max(abs(low), abs(high)), _TINY) <= high - low < 1e305
            for low, high in spans
        )

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def holds(self, x: Floats, y: Floats) -> Mask:
        """Return which points are inside. One with a missing coordinate is not."""
        return (x >= self.left) & (x <= self.right) & (y >= self.bottom) & (y <= self.top)

    def pixels(self, x: Floats, y: Floats, size: tuple[int, int]) -> tuple[Floats, Floats]:
        """Return how far across and up points are, on a plot of this size."""
        return (x - self.left) / self.width * size[0], (y - self.bottom) / self.height * size[1]

    def with_shape(self, height_per_width: float) -> "Window":
        """Return the window widened about its centre, on one axis, to the given proportions."""
        if np.isclose(self.height / self.width, height_per_width, rtol=1e-6, atol=0):
            return self
        half_width = max(self.width, self.height / height_per_width) / 2
        half_height = half_width * height_per_width
        x, y = self.left + self.width / 2, self.bottom + self.height / 2
        return Window(x - half_width, x + half_width, y - half_height, y + half_height)

    def centred_on(self, x: float, y: float) -> "Window":
        """Return a window of the same size around a point."""
        across, up = self.width / 2, self.height / 2
        return Window(x - across, x + across, y - up, y + up)
