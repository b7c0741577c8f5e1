"""A cloud of points to push around, under the ellipses of three estimators."""

from functools import partial
from typing import Any

from matplotlib.figure import Figure

from ..._numeric.arrays import Floats, Mask
from ...messages.wording import count
from ...study.arrangement import Arrangement
from ...study.contamination import MAX_POINTS, checked_points, clean_cloud
from .looks import LOOKS
from .pictures import playground_figure
from .playground_screen import PlaygroundScreen
from .playground_state import Estimating, Planting, PlaygroundState
from .standalone import Standalone


class EstimatorPlayground(Standalone[PlaygroundState]):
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

    def __init__(self, data: Any = None, **settings: Any) -> None:
        self.start = checked_points(clean_cloud() if data is None else data, MAX_POINTS // 2)
        labels = [str(name) for name in getattr(data, "columns", ("x", "y"))]
        make_state = partial(PlaygroundState, start=self.start, labels=labels)
        super().__init__(make_state, [Planting, Estimating], PlaygroundScreen, settings)

    @property
    def points(self) -> Floats:
        return self.state.arrangement.points

    @points.setter
    def points(self, points: Any) -> None:
        self.state.lay_out(Arrangement.of(points, settings=self.state.clump._replace(share=0.0)))

    @property
    def planted(self) -> Mask:
        return self.state.arrangement.planted

    @property
    def cloud(self) -> Floats:
        """The points that are not planted."""
        return self.state.arrangement.cloud

    @property
    def flagged(self) -> dict[str, list[int]]:
        return self.state.flagged

    def move(self, position: int, x: float, y: float) -> None:
        """Move one point."""
        self.state.arrangement = self.state.arrangement.moved(position, x, y)

    def add(self, x: float, y: float) -> None:
        """Add a point to the cloud."""
        self.state.arrangement = self.state.arrangement.with_point(x, y)

    def remove(self, position: int) -> None:
        """Take one point away."""
        self.state.arrangement = self.state.arrangement.without(position)

    def reset(self) -> None:
        """Go back to the starting cloud, with nothing planted."""
        self.state.reset()

    def figure(self) -> Figure:
        """Return the points, ellipses and flags as a matplotlib figure."""
        return playground_figure(self.state)

    def __repr__(self) -> str:
        flags = ", ".join(f"{LOOKS[name].label} {len(rows)}" for name, rows in self.flagged.items())
        points = f"{count(len(self.points), 'point')}, {self.planted.sum()} planted"
        return f"EstimatorPlayground: {points}. Flagged: {flags}"
