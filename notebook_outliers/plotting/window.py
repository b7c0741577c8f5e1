"""The rectangle of data that a plot shows."""

from typing import NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats, Mask

_PADDING = 0.07


def padded_range(values: Floats) -> tuple[float, float]:
    """Return limits a little wider than the finite values."""
    finite = np.isfinite(values)
    if not finite.any():
        return 0.0, 1.0
    low = float(values.min(where=finite, initial=np.inf))
    high = float(values.max(where=finite, initial=-np.inf))
    padding = (high - low) * _PADDING or abs(low) * _PADDING or 1.0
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

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def holds(self, x: Floats, y: Floats) -> Mask:
        """Return which points are inside. One with a missing coordinate is not."""
        return (x >= self.left) & (x <= self.right) & (y >= self.bottom) & (y <= self.top)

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
