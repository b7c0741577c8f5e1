"""A plot with a point for each row, that stays quick however many rows there are."""

from typing import Any

import bqplot
import ipywidgets
import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask
from ...plotting.palette import CLUSTER_COLOURS, OUTLIER_COLOUR
from ...plotting.window import Window
from ...report import Report
from ..runtime import Scheduler, View
from ..state import ExplorerState
from .chart import INK, Chart, draw
from .names import MAX_NAMED, NAME_GAP, place_names
from .pointer import Pointer
from .raster import Raster

# Each real point costs the browser about 0.1 ms a redraw, so any more go into the raster.
MAX_POINTS = 500
MAX_MARKED = 100
MAX_RINGED = 30
_PALETTE = (*CLUSTER_COLOURS, OUTLIER_COLOUR)
_COLOURS = np.array([*CLUSTER_COLOURS, "transparent"], dtype=object)
_NOTHING = np.arange(0)


class RowPlot(View[ExplorerState]):
    """Rows by cluster, with outliers marked and named, tied to the selection both ways.

    A subclass calls `place` to say where the rows are, and `paint` to say what they are. Only
    `place` takes time that grows with the table, and a refit needs only `paint`.
    """

    def __init__(self, state: ExplorerState, scheduler: Scheduler, zooms: bool = False) -> None:
        super().__init__(state, scheduler)
        self.chart = chart = Chart(self)
        self.widget = chart.widget
        self.report: Report | None = None
        self.x = self.y = np.empty(0)
        self.window = Window(0, 1, 0, 1)
        self.visible: Ints = _NOTHING
        self._flagged: Mask = _NOTHING
        self._raster: Raster | None = None
        # An image mark repaints only when it is handed another widget, so two take turns.
        self._images = [ipywidgets.Image(format="png") for _ in range(2)]
        self._picture = chart.mark(
            bqplot.Image, image=self._images[0], pixelated=False, visible=False
        )
        points = {"names_unique": False, "stroke_width": 0.0}
        self._dots = chart.mark(bqplot.Scatter, default_size=26, labels=["rows"], **points)
        self._outliers = chart.mark(
            bqplot.Scatter,
            marker="diamond",
            default_size=76,
            colors=[OUTLIER_COLOUR],
            labels=["outliers"],
            label_display_horizontal_offset=NAME_GAP,
            label_display_vertical_offset=-3,
            **points | {"stroke": "var(--jp-layout-color0)", "stroke_width": 0.8},
        )
        self._edge_names = chart.mark(
            bqplot.Label,
            align="end",
            x_offset=-NAME_GAP,
            colors=[INK],
            default_size=10.5,
            font_weight="normal",
        )
        self._rings = chart.mark(
            bqplot.Scatter, default_size=190, fill=False, colors=[INK], labels=["selection"]
        )
        self._rows_of = {self._dots: _NOTHING, self._outliers: _NOTHING, self._rings: _NOTHING}
        self.underlay([])
        self._pointer = self.adopt(
            Pointer(self, [self._dots, self._outliers], self._picture, zooms)
        )
        self.watch("selected", self._repaint)
        self.watch("size", self.resize, chart.ruler)

    def underlay(self, marks: list[bqplot.Mark]) -> None:
        """Draw these marks over the raster and under the points."""
        points = [self._dots, self._rings, self._outliers, self._edge_names]
        self.chart.show([self._picture, *marks, *points])

    def row_at(self, mark: bqplot.Mark, index: int) -> int | None:
        """Return the row that one of a mark's points stands for, unless it has since gone."""
        rows = self._rows_of[mark]
        return int(rows[index]) if index < len(rows) else None

    def place(self, x: Floats, y: Floats, window: Window) -> None:
        """Say where each row is, and which part to show. Call `paint` next."""
        self.x, self.y, self.window = x, y, window
        self.visible = np.flatnonzero(window.holds(x, y))
        self._pointer.forget_brush()
        self.chart.look_at(window)
        crowded = len(self.visible) > MAX_POINTS
        self._raster = Raster(x, y, self.visible, window, self.chart.size) if crowded else None

    def paint(self, report: Report, flagged: Mask | None = None) -> None:
        """Colour the rows as `report` has them. `flagged` overrules its verdicts."""
        self.report = report
        self._flagged = report.is_outlier if flagged is None else flagged
        self._repaint()

    def resize(self) -> None:
        """Bin and name the rows again, for a plot of another size."""
        if self.report is not None:
            self.place(self.x, self.y, self.window)
            self._repaint()

    def _repaint(self) -> None:
        report = self.report
        if report is None or len(report.table) != len(self.state.table):
            return
        selected = self.state.selected
        # One selected row is ringed, and looks best among its neighbours. Several fade the rest.
        bright = None
        if len(selected) > 1:
            bright = np.zeros(len(self.x), dtype=bool)
            bright[selected] = True
        flagged = self._inside(np.flatnonzero(self._flagged))
        # Where they cannot all be marked the raster shows them, and a few marks point to the worst.
        room = MAX_MARKED if self._raster else MAX_POINTS
        marked = _largest(flagged, report.scores, room if len(flagged) <= room else 3 * MAX_NAMED)
        if len(selected) == 1 and selected[0] in flagged:
            marked = np.r_[selected, marked[marked != selected[0]]]
        dots = _NOTHING if self._raster else self.visible
        shades = np.where(
            self._flagged[dots], -1, report.nearest_cluster[dots] % len(CLUSTER_COLOURS)
        )
        self._draw(
            self._dots,
            dots,
            colors=_COLOURS[shades].tolist() or ["transparent"],
            opacities=_opacities(dots, bright, 0.85),
        )
        self._draw_picture(report, flagged, bright)
        names, leftward = self._names(report, marked)
        self._draw(self._outliers, marked, names=names, opacities=_opacities(marked, bright, 1.0))
        at_edge = marked[leftward != ""]
        draw(self._edge_names, x=self.x[at_edge], y=self.y[at_edge], text=leftward[leftward != ""])
        self._draw(self._rings, self._inside(selected if len(selected) <= MAX_RINGED else _NOTHING))

    def _inside(self, rows: Ints) -> Ints:
        return rows[self.window.holds(self.x[rows], self.y[rows])]

    def _draw(self, mark: bqplot.Mark, rows: Ints, **traits: Any) -> None:
        self._rows_of[mark] = rows
        draw(mark, x=self.x[rows], y=self.y[rows], **traits)

    def _draw_picture(self, report: Report, flagged: Ints, bright: Mask | None) -> None:
        if self._raster is None:
            self._picture.visible = False
            return
        png = self._raster.paint(_PALETTE, report.nearest_cluster, flagged, bright)
        if png != self._images[0].value:
            self._images.reverse()
            self._images[0].value = png
        draw(
            self._picture, image=self._images[0], x=self.window[:2], y=self.window[2:], visible=True
        )

    def _names(self, report: Report, marked: Ints) -> Any:
        width, height = self.chart.size
        across = (self.x[marked] - self.window.left) / self.window.width * width
        up = (self.y[marked] - self.window.bottom) / self.window.height * height
        wanted = report.table.row_names(marked[: 3 * MAX_NAMED])
        return place_names(wanted, across, up, width, height)


def _largest(rows: Ints, scores: Floats, most: int) -> Ints:
    """Return at most so many of `rows`, the highest score first."""
    if len(rows) > most:
        rows = rows[np.argpartition(-scores[rows], most)[:most]]
    return rows[np.argsort(-scores[rows], kind="stable")]


def _opacities(rows: Ints, bright: Mask | None, usual: float) -> Floats:
    return np.array([usual]) if bright is None or not len(rows) else np.where(bright[rows], 1, 0.2)
