"""The main plot: the rows on two axes, with whatever the method draws under them."""

from collections.abc import Callable
from typing import Any

import bqplot
import numpy as np
from traitlets import HasTraits, Int

from ...plotting.colouring import Colouring
from ...plotting.geometry import Projection
from ...plotting.raster import Raster
from ...report import Report
from ..rules.axes import projection_of
from ..runtime import Scheduler, View
from ..state import NO_ROWS, ExplorerState
from .chart import make_mark
from .picture import Picture
from .row_plot import RowPlot


class _Redraws(HasTraits):
    count = Int()


class Scatterplot(RowPlot):
    """Follows the state's axes, zoom and result, or shows a fixed `report` of the same table.

    Attributes
    ----------
    report, projection : Report, Projection
        What is on show.
    x, y : ndarray
        Where each row is.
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
        self._points = self._behind = (np.empty(0), np.empty(0))
        self._whole = self.window
        self._reference: Picture | None = None
        self._layers: list[bqplot.Mark] = []
        names = "result replay x y log_axes jitter window y_per_x colouring group_rows"
        self.follow(names, self._refresh)

    def resize(self) -> None:
        self._refresh()

    def underlay(self, marks: list[bqplot.Mark]) -> None:
        self._layers = marks
        super().underlay(marks)

    def _refresh(self) -> None:
        state = self.state
        report = self._fixed or state.report
        # Plots that stand side by side take the same axes, those of the state's own result.
        self.projection = projection = projection_of(state.report, state)
        # Components lie in the detector's space. Columns stay where they are through any refit.
        axes = projection.axes if projection.columns else _bytes(projection)
        points_key = (state.table, projection.titles, axes, id(state.group_rows))
        if points_key != self._points_key:
            self._points_key = points_key
            self._take_points(report)
        window = state.window or self._whole
        width, height = self.chart.size
        if state.y_per_x:
            window = window.with_shape(state.y_per_x * height / width)
        placed = (points_key, window, tuple(self.chart.ruler.size))
        if placed != self._placed:
            self._placed = placed
            self.place(*self._points, window)
            self._draw_reference()
        replay = None if self._fixed else state.replay
        painted = (placed, report, id(replay), state.colouring)
        if painted != self._painted:
            self._painted = painted
            self.paint(report, replay.positions if replay else None, state.colouring)
            self.redraws.count += 1

    def _take_points(self, report: Report) -> None:
        projection, self._shown_rows = self.projection, self.state.group_rows
        x, y = projection.points()
        if (rows := self._shown_rows) is not None:
            x, y, everywhere = np.full(len(x), np.nan), np.full(len(y), np.nan), (x, y)
            x[rows], y[rows] = everywhere[0][rows], everywhere[1][rows]
        self._points, self._behind = (x, y), projection.reference_points()
        if len(self._behind[0]):
            x, y = np.append(x, self._behind[0]), np.append(y, self._behind[1])
        ellipsoids = None if self._fixed else report.result.ellipsoids
        self._whole = projection.window_on(x, y, ellipsoids)
        for name, axis in zip("xy", projection.axes, strict=True):
            self.chart.titles[name], self.chart.tickers[name] = axis.title, axis.ticks

    def _draw_reference(self) -> None:
        (x, y), picture = self._behind, None
        if len(x):
            rows = np.flatnonzero(self.window.holds(x, y))
            raster = Raster(x, y, rows, self.window, self.chart.size)
            picture = raster.paint(Colouring.neutral(len(x)), NO_ROWS, NO_ROWS)
        if picture and self._reference is None:
            self._reference = self.adopt(Picture(self.chart, "reference"))
            self.backdrop = [self._reference.mark]
            self.underlay(self._layers)
        if self._reference:
            self._reference.show(picture, self.window)


def _bytes(projection: Projection) -> bytes:
    """The places of a few rows tell whether two sets of components are the same."""
    return np.array(projection.points(slice(16))).tobytes()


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
