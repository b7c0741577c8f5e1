"""What the threshold method draws under the points: its links, and circles of radius T."""

from typing import Any

import bqplot
import numpy as np

from ..._numeric.arrays import Floats, Ints
from ...plotting.palette import OUTLIER_COLOUR
from ..plots.chart import FAINT_INK, draw, polyline
from ..plots.scatterplot import Layer, Scatterplot
from .rules import distance_units
from .state import ThresholdState

MAX_LINKS = 1000
MAX_CIRCLES = 200
_ANGLES = np.linspace(0, 2 * np.pi, 37)


def _draw_pieces(mark: bqplot.Mark, x: Floats, y: Floats) -> None:
    if len(x):
        draw(mark, x=polyline(x), y=polyline(y), visible=True)
    else:
        mark.visible = False


class TreeLinks(Layer):
    """The tree's links up to T. Of many, the longest: the others are hidden under the points."""

    def __init__(self, plot: Scatterplot) -> None:
        self.own = plot.state.part(ThresholdState)
        super().__init__(plot, self.own)
        self._lines = self.mark(
            bqplot.Lines, colors=[FAINT_INK], stroke_width=0.9, opacities=[0.7], labels=["links"]
        )
        self._in_view: tuple[Any, Any, Ints] = (None, None, np.arange(0))
        self.follow_plot(self._redraw, also="show_links")

    def _redraw(self) -> None:
        plot, detector = self.plot, self.state.report.detector
        tails, heads, lengths = detector.links_
        n_linked = lengths.searchsorted(detector.threshold_, side="right")
        # Along an axis that is not measured, linked rows lie anywhere, so links are a scribble.
        wanted = self.own.show_links and plot.projection.basis is not None
        in_view = self._links_in_view(detector.links_) if wanted else np.arange(0)
        shown = in_view[: in_view.searchsorted(n_linked)][-MAX_LINKS:]
        ends = self.state.report.seen.positions[np.column_stack([tails[shown], heads[shown]])]
        _draw_pieces(self._lines, plot.x[ends], plot.y[ends])

    def _links_in_view(self, links: Any) -> Ints:
        """This takes a pass over the table, so it is kept while only T changes."""
        plot = self.plot
        if self._in_view[0] is not links or self._in_view[1] is not plot.visible:
            inside = np.zeros(len(plot.x), dtype=bool)
            inside[plot.visible] = True
            inside = inside[self.state.report.seen.positions]
            touching = inside[links.tails] | inside[links.heads]
            numbers = np.flatnonzero(touching & (links.lengths > 0))
            self._in_view = (links, plot.visible, numbers)
        return self._in_view[2]


class Circles(Layer):
    """A circle of radius T around each row, or around the oddest of many."""

    def __init__(self, plot: Scatterplot) -> None:
        self.own = plot.state.part(ThresholdState)
        super().__init__(plot, self.own)
        self._inliers, self._outliers = (
            self.mark(
                bqplot.Lines,
                colors=[colour],
                stroke_width=0.8,
                opacities=[shade],
                labels=["circles"],
            )
            for colour, shade in ((FAINT_INK, 0.35), (OUTLIER_COLOUR, 0.8))
        )
        self.follow_plot(self._redraw, also="show_circles")

    def _redraw(self) -> None:
        plot, report = self.plot, self.state.report
        units = distance_units(plot.projection) if self.own.show_circles else None
        if units is None:
            self._inliers.visible = self._outliers.visible = False
            return
        rows = plot.visible[~np.isnan(report.result.scores[plot.visible])]
        # A row at an edge is not at its true place, so its circle would seem to reach others.
        for axis, places in zip(plot.projection.axes, (plot.x, plot.y), strict=True):
            rows = rows[~np.isin(places[rows], axis.edges)]
        if len(rows) > MAX_CIRCLES:
            rows = rows[np.argpartition(-report.scores[rows], MAX_CIRCLES)[:MAX_CIRCLES]]
        across, up = units * report.detector.threshold_
        for mark, flagged in ((self._inliers, False), (self._outliers, True)):
            centres = rows[report.is_outlier[rows] == flagged, None]
            x, y = plot.x[centres], plot.y[centres]
            _draw_pieces(mark, x + across * np.cos(_ANGLES), y + up * np.sin(_ANGLES))
