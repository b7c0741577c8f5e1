"""What the mouse does on a plot of rows: inspect, select or zoom."""

from typing import Any, Protocol

import bqplot
import ipywidgets
import numpy as np
import pandas as pd
from bqplot.interacts import BrushSelector

from ..._numeric.arrays import Floats, Ints
from ...messages.wording import score
from ...plotting.window import Window
from ...report import Report
from ...tables import Table
from ...tables.columns import cell_text
from ..runtime import Scheduler, View, lean, tag
from ..state import NO_ROWS, ExplorerState
from .chart import Chart, draw

# Panning sends a stream of limits, and the rows are binned again only once it rests.
ZOOM_REST = 0.12
CLICK_REACH = 8
TOOLTIP_COLUMNS = 8


class PlottedRows(Protocol):
    """What a pointer needs to know of its plot."""

    state: ExplorerState
    scheduler: Scheduler
    chart: Chart
    report: Report | None
    x: Floats
    y: Floats
    window: Window
    visible: Ints

    def row_at(self, mark: bqplot.Mark, index: int) -> int | None: ...


def describe_row(report: Report, position: int, first: list[str | None]) -> str:
    """Return the tooltip of a row: its name, its values with `first` leading, and its reason."""
    table = report.table
    columns = [name for name in dict.fromkeys([*first, *table.columns]) if name in table.parsed]
    cells = [(name, _cell(table, name, position)) for name in columns[:TOOLTIP_COLUMNS] if name]
    if report.is_scored[position]:
        cells.append(("score", score(report.scores[position])))
    (reason,) = report.reasons([position])
    return tag(
        "section.nbo-tip",
        tag("b", table.row_names([position])[0]),
        [tag("div", tag("span", name), tag("span", value)) for name, value in cells],
        tag("p", reason) if reason else None,
    )


def _cell(table: Table, column: str, position: int) -> str:
    if column in table.columns:
        return table.write(column, table.matrix[position, table.columns.index(column)])
    cell = table.frame[column].iloc[position]
    return "missing" if pd.isna(cell) is True else cell_text(cell)


class Pointer(View[ExplorerState]):
    """The modes are explicit, because in bqplot a brush or a zoom blocks hover and click."""

    def __init__(
        self, plot: PlottedRows, points: list[bqplot.Mark], picture: bqplot.Mark, zooms: bool
    ) -> None:
        super().__init__(plot.state, plot.scheduler)
        self._plot, self._zooms = plot, zooms
        self._brush: BrushSelector | None = None
        self._pan_zoom: bqplot.PanZoom | None = None
        self._brushed = NO_ROWS
        self._tooltip = lean(ipywidgets.HTML)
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
            leading = [self.state.x, self.state.y, self.state.colour]
            self._tooltip.value = str(describe_row(report, row, leading))

    def _click(self, mark: bqplot.Mark, event: dict[str, Any]) -> None:
        if (row := self._plot.row_at(mark, event["data"]["index"])) is not None:
            self.state.select([row])

    def _click_picture(self, _: bqplot.Mark, event: dict[str, Any]) -> None:
        plot, (width, height) = self._plot, self._plot.chart.size
        across = (plot.x[plot.visible] - event["data"]["click_x"]) * (width / plot.window.width)
        up = (plot.y[plot.visible] - event["data"]["click_y"]) * (height / plot.window.height)
        gaps = across**2 + up**2
        near = len(gaps) > 0 and gaps.min() <= CLICK_REACH**2
        self.state.select(plot.visible[[gaps.argmin()]] if near else NO_ROWS)

    def _on_brush(self, change: dict[str, Any]) -> None:
        if not change["owner"].brushing:
            self.scheduler.gesture(self._select_inside)(change["owner"].selected)

    def _select_inside(self, corners: Any) -> None:
        """The rectangle is applied here and not in the browser, which holds few of the rows."""
        self._brushed = NO_ROWS
        if corners is not None:
            (left, bottom), (right, top) = np.sort(corners, axis=0)
            inside = Window(left, right, bottom, top).holds(self._plot.x, self._plot.y)
            self._brushed = np.flatnonzero(inside)
        self.state.select(self._brushed)

    def _on_selection(self) -> None:
        if not np.array_equal(self.state.selected, self._brushed):
            self.forget_brush()

    def _limits(self) -> tuple[float, ...]:
        x, y = self._plot.chart.scales.values()
        # A limit that has overflowed in the browser comes back as None.
        return tuple(np.array([x.min, x.max, y.min, y.max], dtype=np.float64).tolist())

    def _on_limits(self, _: object) -> None:
        if self.state.mode == "zoom" and not self._plot.chart.moving:
            self.scheduler.gesture(self.scheduler.later)(ZOOM_REST, self._zoom)

    def _zoom(self) -> None:
        window = Window(*self._limits())
        if not window.is_drawable:
            # The zoom has gone past what floats can tell apart, so it ends where it was.
            self._plot.chart.look_at(self._plot.window)
        elif window != self._plot.window:
            self.state.window = window
