"""A plot with a point for each row, that stays quick however many rows there are."""

from typing import Any

import bqplot
import numpy as np

from ..._numeric.arrays import Floats, Ints
from ...plotting.colouring import Colouring
from ...plotting.emphasis import Emphasis, has_gaps
from ...plotting.names import MAX_NAMED, NAME_GAP, place_names
from ...plotting.palette import BULK_COLOUR, OUTLIER_COLOUR
from ...plotting.raster import Raster
from ...plotting.window import Window
from ...report import Report
from ..runtime import Scheduler, View
from ..state import NO_ROWS, ExplorerState
from .chart import INK, Chart, draw
from .picture import Picture
from .pointer import Pointer
from .recent import Recent

# Each real point costs the browser about 0.1 ms a redraw, so any more go into the raster.
MAX_POINTS = 500
MAX_MARKED = 100
MAX_RINGED = 30


class RowPlot(View[ExplorerState]):
    """Rows by colour, with outliers marked and named, tied to the selection both ways.

    A subclass calls `place` to say where the rows are, and `paint` to say what they are. Only
    `place` takes time that grows with the table, and a refit needs only `paint`.
    """

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, zooms: bool = False, kept_views: int = 1
    ) -> None:
        super().__init__(state, scheduler)
        self.chart = chart = Chart(self)
        self.widget = chart.widget
        self.report: Report | None = None
        self.x = self.y = np.empty(0)
        self.window = Window(0, 1, 0, 1)
        self.visible: Ints = NO_ROWS
        self._colouring = Colouring.neutral(0)
        self._emphasis = Emphasis(NO_ROWS, NO_ROWS, NO_ROWS)
        self._flagged: Ints = NO_ROWS
        self._bright: Ints | None = None
        self._raster: Raster | None = None
        self._binned: Recent[tuple[object, Ints, Raster | None]] = Recent(kept_views)
        self._picture = self.adopt(Picture(chart))
        points = {"names_unique": False, "stroke_width": 0.0}
        self._dots = chart.mark(bqplot.Scatter, default_size=26, labels=["rows"], **points)
        self._hollow = chart.mark(
            bqplot.Scatter, default_size=26, fill=False, stroke_width=1.2, labels=["gaps"]
        )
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
        self._rows_of: dict[bqplot.Mark, Ints] = {}
        self.backdrop: list[bqplot.Mark] = []
        self.underlay([])
        targets = [self._dots, self._hollow, self._outliers]
        self._pointer = self.adopt(Pointer(self, targets, self._picture.mark, zooms))
        self.watch("selected", self._highlight)
        self.watch("size", self.resize, chart.frame)

    def underlay(self, marks: list[bqplot.Mark]) -> None:
        """Draw these marks over the `backdrop` and the raster, and under the points."""
        points = [self._dots, self._hollow, self._rings, self._outliers, self._edge_names]
        self.chart.show([*self.backdrop, self._picture.mark, *marks, *points])

    def row_at(self, mark: bqplot.Mark, index: int) -> int | None:
        """Return the row that one of a mark's points stands for, unless it has since gone."""
        rows = self._rows_of.get(mark, NO_ROWS)
        return int(rows[index]) if index < len(rows) else None

    def place(self, x: Floats, y: Floats, window: Window) -> None:
        """Say where each row is, and which part to show. Call `paint` next."""
        self.x, self.y, self.window = x, y, window
        self._pointer.forget_brush()
        self.chart.look_at(window)
        # The entry holds on to both arrays, so that no others can take their ids.
        key = (id(x), id(y), window, self.chart.size)
        _, self.visible, self._raster = self._binned.get(key, self._bin)

    def _bin(self) -> tuple[tuple[Floats, Floats], Ints, Raster | None]:
        x, y, window = self.x, self.y, self.window
        inside = window.holds(x, y)
        # The views of a long table mostly show all of it, and can share one list of its rows.
        is_whole = len(self.visible) == len(x) and inside.all()
        visible = self.visible if is_whole else np.flatnonzero(inside)
        crowded = len(visible) > MAX_POINTS
        return (x, y), visible, Raster(x, y, visible, window, self.chart.size) if crowded else None

    def paint(
        self, report: Report, flagged: Ints | None = None, colouring: Colouring | None = None
    ) -> None:
        """Draw the rows by cluster or by `colouring`. `flagged` overrules the report's verdicts."""
        self.report, self._flagged = report, report.flagged if flagged is None else flagged
        self._colouring = colouring or Colouring.by_cluster(report)
        self._repaint()

    def resize(self) -> None:
        """Bin and name the rows again, for a plot of another size."""
        if self.report is not None:
            self.place(self.x, self.y, self.window)
            self._repaint()

    def _repaint(self) -> None:
        if self.report is not None:
            room = MAX_MARKED if self._raster else MAX_POINTS
            self._emphasis = Emphasis.of(self.report, self._inside(self._flagged), room)
            self._highlight(afresh=True)

    def _highlight(self, afresh: bool = False) -> None:
        report, selected = self.report, self.state.selected
        if report is None or len(self.x) != len(self.state.table):
            return
        # One selected row is ringed, and looks best among its neighbours. Several fade the rest.
        bright = selected if len(selected) > 1 else None
        if afresh or bright is not self._bright:
            self._bright = bright
            self._draw_crowd(report)
        marked = self._emphasis.marked
        if len(selected) == 1 and report.is_outlier[selected[0]] and not self.state.replay:
            marked = np.append(self._inside(selected), marked[marked != selected[0]])
        pixels = self.window.pixels(self.x[marked], self.y[marked], self.chart.size)
        wanted = report.table.row_names(marked[: 3 * MAX_NAMED])
        names, leftward = place_names(wanted, *pixels, *self.chart.size)
        self._draw(self._outliers, marked, names=names, opacities=self._opacities(marked, 1.0))
        at_edge = marked[leftward != ""]
        draw(self._edge_names, x=self.x[at_edge], y=self.y[at_edge], text=leftward[leftward != ""])
        self._draw(self._rings, self._inside(selected if len(selected) <= MAX_RINGED else NO_ROWS))

    def _draw_crowd(self, report: Report) -> None:
        marked, lone, bulk = self._emphasis
        raster = self._raster
        picture = raster.paint(self._colouring, bulk, lone, self._bright) if raster else None
        self._picture.show(picture, self.window)
        dots = NO_ROWS if self._raster else self.visible
        colours = np.array(self._colouring.palette, dtype=object)[self._colouring.shades(dots)]
        colours[np.isin(dots, bulk)] = BULK_COLOUR
        # A marked row keeps a clear dot, so that a refit sends new colours and no new places.
        colours[np.isin(dots, marked)] = "transparent"
        gaps = has_gaps(report.table, dots)
        for mark, taken in ((self._dots, ~gaps), (self._hollow, gaps)):
            look = {"colors": colours[taken].tolist() or ["transparent"]}
            self._draw(mark, dots[taken], opacities=self._opacities(dots[taken], 0.85), **look)

    def _opacities(self, rows: Ints, usual: float) -> Floats:
        if self._bright is None or not len(rows):
            return np.array([usual])
        places = self._bright.searchsorted(rows).clip(max=len(self._bright) - 1)
        return np.where(self._bright[places] == rows, 1, 0.2)

    def _inside(self, rows: Ints) -> Ints:
        return rows[self.window.holds(self.x[rows], self.y[rows])]

    def _draw(self, mark: bqplot.Mark, rows: Ints, **traits: Any) -> None:
        self._rows_of[mark] = rows
        draw(mark, x=self.x[rows], y=self.y[rows], **traits)
