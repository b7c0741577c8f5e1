"""A cloud of points to push around, under the ellipses of three estimators."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from traitlets import Enum, Float, Int

from ..._numeric.arrays import Floats, Mask
from ...messages.wording import count
from ...study.contamination import (
    ESTIMATORS,
    MAX_DISTANCE,
    MAX_POINTS,
    MAX_SHARE,
    Ellipse,
    checked_points,
    clean_cloud,
    clump,
)
from .looks import LOOKS
from .pictures import playground_figure
from .playground_screen import PlaygroundScreen
from .standalone import Standalone


class EstimatorPlayground(Standalone):
    """Drag, add and remove points, and watch the classical, MCD and OGK ellipses respond.

    Each ellipse is a limit that a clean normal cloud crosses anywhere with a chance of 5%.

    Parameters
    ----------
    data : DataFrame or array with two columns and 6 to 300 rows, optional
        The cloud to start from. By default, 60 clean points.
    **settings
        The first value of `share`, `distance`, `spread` or `mode`.

    Attributes
    ----------
    share : float, from 0 to 0.5
        The share of all points that are planted in a clump, counted against the starting cloud.
    distance, spread : float
        How far away and how wide the clump is, in standard deviations of the starting cloud.
    mode : {"move", "add", "remove"}
        What the mouse does.
    points : ndarray, shape (n_points, 2)
        Every point. Assigning to it replaces the cloud and the clump.
    planted : ndarray of bool, shape (n_points,)
        Which points belong to the clump. Moving a slider lays them out afresh.
    ellipses : dict
        The `centre`, `covariance`, `limit` and `area` for "classical", "mcd" and "ogk".
    flagged : dict
        For each of those, the positions of the points outside its ellipse.

    Examples
    --------
    >>> playground = EstimatorPlayground(share=0.2, distance=8)
    >>> playground.move(0, -3, 3)
    >>> playground.flagged["mcd"]
    """

    share = Float(0.0, min=0, max=MAX_SHARE)
    distance = Float(8.0, min=0, max=MAX_DISTANCE)
    spread = Float(0.3, min=0.05, max=3)
    mode = Enum(["move", "add", "remove"], "move")
    edits = Int(help="Goes up whenever the points change.")

    def __init__(self, data: Any = None, **settings: Any) -> None:
        self.start = checked_points(clean_cloud() if data is None else data, MAX_POINTS // 2)
        self.labels = [str(name) for name in getattr(data, "columns", ("x", "y"))]
        super().__init__(**settings)
        self._plant(self.start)
        self.observe(lambda _: self._plant(self.cloud), ["share", "distance", "spread"])
        self.build(PlaygroundScreen)

    @property
    def points(self) -> Floats:
        return self._points

    @points.setter
    def points(self, points: Any) -> None:
        cloud = checked_points(points)
        self.share = 0.0
        self._plant(cloud)

    @property
    def cloud(self) -> Floats:
        """The points that are not planted."""
        return self.points[~self.planted]

    @property
    def flagged(self) -> dict[str, list[int]]:
        return {
            name: np.flatnonzero(ellipse.flags(self.points)).tolist()
            for name, ellipse in self.ellipses.items()
        }

    def move(self, position: int, x: float, y: float) -> None:
        """Move one point."""
        points = self.points.copy()
        points[position] = x, y
        self._place(points, self.planted)

    def add(self, x: float, y: float) -> None:
        """Add a point to the cloud."""
        self._place(np.vstack([self.points, (x, y)]), np.append(self.planted, False))

    def remove(self, position: int) -> None:
        """Take one point away."""
        self._place(np.delete(self.points, position, axis=0), np.delete(self.planted, position))

    def reset(self) -> None:
        """Go back to the starting cloud, with nothing planted."""
        self.points = self.start

    def figure(self) -> Figure:
        """Return the points, ellipses and flags as a matplotlib figure."""
        return playground_figure(self)

    def __repr__(self) -> str:
        flags = ", ".join(f"{LOOKS[name].label} {len(rows)}" for name, rows in self.flagged.items())
        points = f"{count(len(self.points), 'point')}, {self.planted.sum()} planted"
        return f"EstimatorPlayground: {points}. Flagged: {flags}"

    def _plant(self, cloud: Floats) -> None:
        # Measured from the starting cloud, the clump stays put while other points are dragged.
        planted = clump(self.start, self.share, self.distance, self.spread)
        self._place(np.vstack([cloud, planted]), np.arange(len(cloud) + len(planted)) >= len(cloud))

    def _place(self, points: Floats, planted: Mask) -> None:
        checked_points(points[~planted])
        self._points, self.planted = checked_points(points), planted
        self.ellipses = {name: Ellipse.fitted(self._points, name) for name in ESTIMATORS}
        self.edits += 1
