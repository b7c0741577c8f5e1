"""What the mouse does on a plot of rows: inspect, select or zoom."""

from typing import TYPE_CHECKING, Any

import bqplot
import ipywidgets
import numpy as np
from bqplot.interacts import BrushSelector

from ..._numeric.arrays import Ints
from ...messages.wording import score
from ...plotting.window import Window
from ...report import Report
from ..runtime import View, tag
from ..state import NO_ROWS, ExplorerState
from .chart import draw

if TYPE_CHECKING:
    from .row_plot import RowPlot

# Panning sends a stream of limits, and the rows are binned again only once it rests.
ZOOM_REST = 0.12
CLICK_REACH = 8
TOOLTIP_COLUMNS = 8


def describe_row(report: Report, row: int, first: list[str]) -> str:
    """Return the tooltip of a row: its name, its values with `first` leading, and its reason."""
    table, position = report.table, row
    columns = sorted(table.columns, key=lambda column: column not in first)[:TOOLTIP_COLUMNS]
    cells = [(c, table.write(c, table.matrix[row, table.columns.index(c)])) for c in columns]
    cells.append(("score", score(report.scores[row])))
    (reason,) = report.reasons([position])
    return tag(
        "section.nbo-tip",
        tag("b", table.row_names([position])[0]),
        [tag("div", tag("span", name), tag("span", value)) for name, value in cells],
        tag("p", reason) if reason else None,
    )


class Pointer(View[ExplorerState]):
    """The modes are explicit, because in bqplot a brush or a zoom blocks hover and click."""

    def __init__(
        self, plot: "RowPlot", points: list[bqplot.Mark], picture: bqplot.Mark, zooms: bool
    ) -> None:
        super().__init__(plot.state, plot.scheduler)
        self._plot, self._zooms = plot, zooms
        self._brush: BrushSelector | None = None
        self._pan_zoom: bqplot.PanZoom | None = None
        self._brushed = NO_ROWS
        self._tooltip = ipywidgets.HTML()
        gesture = self.scheduler.gesture
        for mark in points:
            draw(mark, tooltip=self._tooltip, tooltip_style={"opacity": 1})
            mark.on_hover(gesture(self._hover))
            mark.on_element_click(gesture(self._click))
        points[0].on_background_click(gesture(lambda *_: self.state.select(NO_ROWS)))
        picture.on_element_click(gesture(self._click_picture))
        if zooms:
            for scale in plot.chart.scales.values():
                scale.observe(self._on_limits, ["min", "max"])
            self.on_stop(lambda: self.scheduler.forget(self._zoom))
        self.follow("mode", self._take_mode)
        self.watch("selected", self._on_selection)

    def forget_brush(self) -> None:
        """Take the rectangle away, and leave the selection as it is."""
        if self._brush is not None and self._brush.selected is not None:
            self._brush.unobserve(self._on_brush, ["brushing", "selected"])
            self._brush.selected = None
            self._brush.observe(self._on_brush, ["brushing", "selected"])

    def _positions(self, rows: Any) -> Ints:
        report = self._plot.report
        return NO_ROWS if report is None else np.arange(len(report.table))[rows]

    def _take_mode(self) -> None:
        scales, mode = self._plot.chart.scales, self.state.mode
        if mode == "select" and self._brush is None:
            self._brush = BrushSelector(x_scale=scales["x"], y_scale=scales["y"])
            self._brush.observe(self._on_brush, ["brushing", "selected"])
        if mode == "zoom" and self._zooms and self._pan_zoom is None:
            self._pan_zoom = bqplot.PanZoom(scales={name: [s] for name, s in scales.items()})
        self._plot.chart.figure.interaction = {"select": self._brush, "zoom": self._pan_zoom}.get(
            mode
        )

    def _hover(self, mark: bqplot.Mark, event: dict[str, Any]) -> None:
        row, report = self._plot.row_at(mark, event["data"]["index"]), self._plot.report
        if row is not None and report is not None:
            self._tooltip.value = str(describe_row(report, row, [self.state.x, self.state.y]))

    def _click(self, mark: bqplot.Mark, event: dict[str, Any]) -> None:
        if (row := self._plot.row_at(mark, event["data"]["index"])) is not None:
            self.state.select(self._positions([row]))

    def _click_picture(self, _: bqplot.Mark, event: dict[str, Any]) -> None:
        plot, (width, height) = self._plot, self._plot.chart.size
        across = (plot.x[plot.visible] - event["data"]["click_x"]) * (width / plot.window.width)
        up = (plot.y[plot.visible] - event["data"]["click_y"]) * (height / plot.window.height)
        gaps = across**2 + up**2
        near = len(gaps) > 0 and gaps.min() <= CLICK_REACH**2
        self.state.select(self._positions(plot.visible[[gaps.argmin()]]) if near else NO_ROWS)

    def _on_brush(self, change: dict[str, Any]) -> None:
        if not change["owner"].brushing:
            self.scheduler.gesture(self._select_inside)(change["owner"].selected)

    def _select_inside(self, corners: Any) -> None:
        """The rectangle is applied here and not in the browser, which holds few of the rows."""
        self._brushed = NO_ROWS
        if corners is not None:
            (left, bottom), (right, top) = np.sort(corners, axis=0)
            inside = Window(left, right, bottom, top).holds(self._plot.x, self._plot.y)
            self._brushed = self._positions(inside)
        self.state.select(self._brushed)

    def _on_selection(self) -> None:
        if not np.array_equal(self.state.selected, self._brushed):
            self.forget_brush()

    def _limits(self) -> tuple[float, ...]:
        x, y = self._plot.chart.scales.values()
        return x.min, x.max, y.min, y.max

    def _on_limits(self, _: object) -> None:
        if self.state.mode == "zoom" and not self._plot.chart.moving:
            self.scheduler.gesture(self.scheduler.later)(ZOOM_REST, self._zoom)

    def _zoom(self) -> None:
        if self._limits() != self._plot.window:
            self.state.window = Window(*self._limits())
