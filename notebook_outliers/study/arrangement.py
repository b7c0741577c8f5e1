"""A cloud and a planted clump, as a person has edited them."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats, Mask
from .._numeric.gaussians import mean_and_covariance, squared_distances
from .contamination import checked_points, clump


class Clump(NamedTuple):
    """The arguments of `contamination.clump`."""

    share: float = 0.0
    distance: float = 8.0
    spread: float = 0.3


class Arrangement(NamedTuple):
    """Every point, which of them were planted, and with what settings."""

    points: Floats
    planted: Mask
    clump: Clump

    @classmethod
    def of(cls, points: Any, planted: Any = False, settings: Clump | None = None) -> Self:
        """Return an arrangement, or say what is wrong with the points."""
        checked = checked_points(points)
        is_planted = np.broadcast_to(np.asarray(planted, dtype=bool), len(checked))
        checked_points(checked[~is_planted])
        return cls(checked, is_planted, settings or Clump())

    @classmethod
    def recognised(cls, start: Floats, points: Any) -> Self:
        """Return bare points as an arrangement, with the clump that the sliders left among them.

        A clump that has since been edited is not recognised, and counts as part of the cloud.
        """
        points = checked_points(points)
        for first in range(len(points)):
            # The first point of a clump is its centre, which rules out most places at once.
            if _clump_of(start, points[first : first + 1]) is None:
                continue
            for end in range(len(points), first, -1):
                if settings := _clump_of(start, points[first:end]):
                    return cls.of(points, np.isin(range(len(points)), range(first, end)), settings)
        return cls.of(points)

    @property
    def cloud(self) -> Floats:
        """The points that are not planted."""
        return self.points[~self.planted]

    def replanted(self, start: Floats, settings: Clump) -> Self:
        """Replace the clump. Measured from the `start`, it stays put while the cloud is edited."""
        points = np.vstack([self.cloud, clump(start, *settings)])
        return self.of(points, np.arange(len(points)) >= len(self.cloud), settings)

    def moved(self, position: int, x: float, y: float) -> Self:
        """Put one point elsewhere."""
        points = self.points.copy()
        points[position] = x, y
        return self.of(points, self.planted, self.clump)

    def with_point(self, x: float, y: float) -> Self:
        """Add a point to the cloud."""
        return self.of(np.vstack([self.points, (x, y)]), np.append(self.planted, False), self.clump)

    def without(self, position: int) -> Self:
        """Take one point away."""
        points = np.delete(self.points, position, axis=0)
        return self.of(points, np.delete(self.planted, position), self.clump)


def _clump_of(start: Floats, points: Floats) -> Clump | None:
    """Return the settings that plant just these points, if there are any."""
    share = len(points) / (len(points) + len(start))
    distance = np.sqrt(squared_distances(points[:1], *mean_and_covariance(start))[0])
    spread = Clump().spread
    if len(points) > 1:
        unit = clump(start, share, distance, 1)
        spread = float(np.linalg.norm(points[1] - points[0]) / np.linalg.norm(unit[1] - unit[0]))
    if not np.allclose(clump(start, share, distance, spread), points):
        return None
    return Clump(round(share, 2), round(float(distance), 6), round(spread, 6))
