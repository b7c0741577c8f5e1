"""The main plot: the rows on two axes, with whatever the method draws under them."""

from collections.abc import Callable
from typing import Any

import bqplot
import numpy as np
from traitlets import HasTraits, Int

from ..._numeric.arrays import Floats
from ...plotting.geometry import Projection
from ...plotting.window import Window
from ...report import Report
from ..rules.axes import projection_of
from ..runtime import Scheduler, View
from ..state import ExplorerState
from .chart import make_mark
from .row_plot import RowPlot

# How far beyond the rows the plot reaches to show an ellipse, as a share of their range.
_OUTLINE_REACH = 0.25


class _Redraws(HasTraits):
    count = Int()


class Scatterplot(RowPlot):
    """Follows the state's axes, zoom and result, or shows a fixed `report` of the same table.

    Attributes
    ----------
    report, projection : Report, Projection
        What is on show.
    x, y : ndarray
        Where each row of the matrix is.
    window, visible : Window, ndarray
        The limits of the axes, and the rows inside them.
    """

    projection: Projection

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, report: Report | None = None
    ) -> None:
        super().__init__(state, scheduler, zooms=True)
        self.redraws = _Redraws()
        self._fixed = report
        self._points_key: tuple[Any, ...] = ()
        self._placed: tuple[Any, ...] = ()
        self._painted: tuple[Any, ...] = ()
        self._whole = self.window
        self.follow("result replay x y log_axes window y_per_x", self._refresh)

    def resize(self) -> None:
        self._refresh()

    def _refresh(self) -> None:
        state = self.state
        report = self._fixed or state.result
        if report is None:
            return
        # Plots that stand side by side take the same axes, those of the state's own result.
        self.projection = projection = projection_of(state.report, state)
        x, y = self.x, self.y
        # Components lie in the detector's space. Columns stay where they are through any refit.
        points_key = (state.table, projection.titles, projection.columns or _bytes(projection))
        if points_key != self._points_key:
            x, y = map(np.ascontiguousarray, projection.points())
            ellipsoids = None if self._fixed else report.result.ellipsoids
            self._points_key = points_key
            # A log axis needs no room below zero for an ellipse.
            floors = [0.0 if log else -np.inf for log in projection.logs]
            outlines = np.maximum(projection.outlines(ellipsoids).reshape(-1, 2), floors)
            self._whole = _whole_window(x, y, outlines)
            self.chart.logs = dict(zip("xy", projection.logs, strict=True))
            for name, label in zip("xy", projection.titles, strict=True):
                self.chart.axes[name].label = label
                self.chart.dated[name] = (
                    getattr(report.table.parsed.get(label), "kind", "") == "date"
                )
        window = state.window or self._whole
        width, height = self.chart.size
        if state.y_per_x:
            window = window.with_shape(state.y_per_x * height / width)
        placed = (points_key, window, width, height)
        if placed != self._placed:
            self._placed = placed
            self.place(x, y, window)
        replay = None if self._fixed else state.replay
        painted = (placed, report, id(replay))
        if painted != self._painted:
            self._painted = painted
            self.paint(report, np.isin(np.arange(len(x)), replay.positions) if replay else None)
            self.redraws.count += 1


def _bytes(projection: Projection) -> bytes:
    """The places of a few rows tell whether two sets of components are the same."""
    return np.array(projection.points(slice(16))).tobytes()


def _whole_window(x: Floats, y: Floats, outlines: Floats) -> Window:
    rows = Window.around(x, y)
    if not np.isfinite(outlines).all(axis=1).any():
        return rows
    low, high = np.array(rows[::2]), np.array(rows[1::2])
    span = high - low
    low = np.clip(np.nanmin(outlines, axis=0) - 0.02 * span, low - _OUTLINE_REACH * span, low)
    high = np.clip(np.nanmax(outlines, axis=0) + 0.02 * span, high, high + _OUTLINE_REACH * span)
    return Window(low[0], high[0], low[1], high[1])


class Layer(View[ExplorerState]):
    """Marks that a method draws under the points of the scatterplot.

    A subclass makes its marks with `mark`, and then calls `follow_plot`.
    """

    def __init__(self, plot: Scatterplot, *others: HasTraits) -> None:
        super().__init__(plot.state, plot.scheduler, *others)
        self.plot = plot
        self.marks: list[bqplot.Mark] = []

    def mark(self, kind: type, **traits: Any) -> bqplot.Mark:
        """Return a new mark on the plot's scales."""
        self.marks.append(make_mark(kind, self.plot.chart.scales, **traits))
        return self.marks[-1]

    def follow_plot(self, redraw: Callable[[], None], also: str = "") -> None:
        """Call `redraw` now, whenever the plot's result, axes or zoom change, and on `also`."""
        self.follow("count", redraw, self.plot.redraws)
        if also:
            self.watch(also, redraw)
