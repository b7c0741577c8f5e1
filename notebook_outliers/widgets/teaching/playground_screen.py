"""The playground's controls, its plot of points, and the scores of the estimators."""

from functools import partial
from typing import Any

import bqplot
import ipywidgets
import numpy as np
import pandas as pd

from ..._numeric.arrays import Floats
from ...messages.wording import count
from ...plotting.window import Window
from ...study.contamination import MAX_SHARE, breakdown_curves, clump
from ..plots.chart import FAINT_INK, Chart, draw
from ..runtime import LiveHtml, Scheduler, View, bind, box, button, segments, tag
from .looks import CLOUD_COLOUR, LOOKS, PLANTED_COLOUR, Look

_MODES = [
    ("move", "Move", "Drag a point"),
    ("add", "Add", "Click an empty place to add a point"),
    ("remove", "Remove", "Click a point to remove it"),
]
_SYMBOLS = {"square": "□", "circle": "○", "diamond": "◇"}


class PlaygroundScreen(View[Any]):
    """Settings, plot and side panel, laid out as in the explorer."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "mode": partial(setattr, state, "mode"),
            "reset": lambda _: state.reset(),
        }
        self._tools = LiveHtml(scheduler, "nbo-column", actions=actions)
        self._scores = LiveHtml(scheduler, "nbo-scores")
        sliders = [
            self._slider("share", "Share planted", 0.01, ".0%", "How many points are in the clump"),
            self._slider("distance", "Distance", 0.5, ".1f", "In standard deviations of the cloud"),
            self._slider("spread", "Spread", 0.05, ".2f", "The clump's width. 1 is the cloud's"),
        ]
        plot, curves = PointPlot(state, scheduler), BreakdownPlot(state, scheduler)
        settings = box([*sliders, self._tools], "nbo-column", "nbo-settings")
        side = box([self._scores, self.adopt(curves).widget], "nbo-column", "nbo-side")
        self.widget = box([settings, self.adopt(plot).widget, side], "nbo-stage", "nbo-teaching")
        self.follow("mode", self._draw_tools)
        self.follow("edits", self._draw_scores)

    def _slider(self, name: str, label: str, step: float, style: str, tooltip: str) -> Any:
        trait = self.state.traits()[name]
        look = {"description": label, "readout_format": style, "tooltip": tooltip}
        slider = ipywidgets.FloatSlider(min=trait.min, max=trait.max, step=step, **look)
        return bind(self, slider, name)

    def _draw_tools(self) -> None:
        advice = next(tooltip for mode, _, tooltip in _MODES if mode == self.state.mode)
        self._tools.show(
            tag("div.nbo-label", "Points"),
            segments("mode", _MODES, self.state.mode),
            tag("div.nbo-faint", f"{advice}."),
            button("Start again", "reset", tooltip="Go back to the starting cloud"),
        )

    def _draw_scores(self) -> None:
        state = self.state
        n_planted = int(state.planted.sum())
        rows = []
        for name, flagged in state.flagged.items():
            look, found = LOOKS[name], int(state.planted[flagged].sum())
            line = tag("span.nbo-line-key", style=f"border-top-style:{look.line}")
            key = tag("span", line, _SYMBOLS[look.marker], style=f"color:{look.colour}")
            numbers = [f"{found} of {n_planted}" if n_planted else "–", len(flagged) - found]
            rows.append(tag("tr", tag("td", key, f" {look.label}"), _numbers("td", numbers)))
        head = tag("tr", tag("th", "Flagged by"), _numbers("th", ["Planted", "Others"]))
        self._scores.show(
            tag("table.nbo-table", tag("thead", head), tag("tbody", rows)),
            tag("div.nbo-caption", self._verdict(), role="status"),
        )

    def _verdict(self) -> str:
        flagged = self.state.flagged
        missed = len({*flagged["mcd"], *flagged["ogk"]} - {*flagged["classical"]})
        if missed:
            return f"The classical ellipse misses {count(missed, 'point')} that a robust one flags."
        if any(flagged.values()):
            return "The classical ellipse misses nothing that a robust one flags."
        return "Every point is inside all three ellipses."


def _numbers(cell: str, values: list[Any]) -> list[Any]:
    return [tag(f"{cell}.nbo-number", value) for value in values]


def _line(chart: Chart, look: Look) -> bqplot.Mark:
    style = {"line_style": look.line, "stroke_width": 4 if look.line == "dotted" else 2}
    return chart.mark(bqplot.Lines, colors=[look.colour], labels=[look.label], **style)


class PointPlot(View[Any]):
    """The points under the mouse, with an ellipse and a set of rings for each estimator."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._chart = chart = Chart(self, *state.labels)
        self._outlines, self._rings = {}, {}
        for name, look in LOOKS.items():
            self._outlines[name] = _line(chart, look)
            self._rings[name] = chart.mark(
                bqplot.Scatter,
                colors=[look.colour],
                marker=look.marker,
                default_size=look.size,
                fill=False,
                stroke_width=1.1,
                labels=[f"{look.label} flags"],
            )
        self._dots = chart.mark(bqplot.Scatter, default_size=46, drag_size=2, labels=["points"])
        chart.show([*self._outlines.values(), *self._rings.values(), self._dots])
        self.widget = chart.widget
        self._held: tuple[int, float, float] | None = None
        self._dragging = False
        self._window: Window | None = None
        self._dots.on_drag(scheduler.gesture(self._drag))
        self._dots.on_drag_end(scheduler.gesture(self._drop))
        self._dots.on_element_click(scheduler.gesture(self._click))
        self._dots.observe(scheduler.gesture(self._take_added), "x")
        self.follow("mode", self._set_mode)
        self.follow("edits", self._redraw)

    def _set_mode(self) -> None:
        mode = self.state.mode
        click = "add" if mode == "add" else None
        draw(self._dots, enable_move=mode == "move", interactions={"click": click})

    def _drag(self, _: object, event: dict[str, Any]) -> None:
        # The mouse reports faster than three estimators fit, so only its latest place is fitted.
        waiting, self._dragging = self._held is not None, True
        self._held = event["index"], event["point"]["x"], event["point"]["y"]
        if not waiting:
            self.scheduler.later(0.02, self._follow_mouse)

    def _drop(self, _: object, event: dict[str, Any]) -> None:
        self._dragging = False
        self._held = event["index"], event["point"]["x"], event["point"]["y"]
        self._follow_mouse()

    def _follow_mouse(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            self.state.move(*held)

    def _click(self, _: object, event: dict[str, Any]) -> None:
        if self.state.mode == "remove":
            self.state.remove(event["data"]["index"])

    def _take_added(self, _: object) -> None:
        """bqplot adds a point in the browser, and sends back the longer arrays."""
        if self.state.mode == "add" and len(self._dots.x) > len(self.state.points):
            try:
                self.state.add(self._dots.x[-1], self._dots.y[-1])
            finally:
                self._redraw()

    def _redraw(self) -> None:
        state, points = self.state, self.state.points
        for name, flagged in state.flagged.items():
            outline = state.ellipses[name].outline()
            draw(self._outlines[name], x=outline[:, 0], y=outline[:, 1])
            draw(self._rings[name], x=points[flagged, 0], y=points[flagged, 1])
        # Sending the points would pull the dragged one back to where the mouse was.
        if not self._dragging:
            colours = np.where(state.planted, PLANTED_COLOUR, CLOUD_COLOUR).tolist()
            draw(self._dots, x=points[:, 0], y=points[:, 1], colors=colours)
            if self._window is None or not self._window.holds(*points.T).all():
                self._window = Window.around(*np.vstack([points, self._room()]).T)
                self._chart.look_at(self._window)

    def _room(self) -> Floats:
        """Return places to keep in view, so that the axes seldom move while the points do."""
        state = self.state
        places = [ellipse.outline() for ellipse in state.ellipses.values()]
        if state.planted.any():
            places.append(clump(state.start, MAX_SHARE, state.distance + 4, state.spread))
        return np.vstack(places)


class BreakdownPlot(View[Any]):
    """How much of the clump each estimator would flag, were its share another."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        chart = Chart(self, "share planted, %", "clump flagged, %")
        self._curves = {name: _line(chart, look) for name, look in LOOKS.items()}
        self._now = chart.mark(bqplot.Lines, colors=[FAINT_INK], stroke_width=1)
        chart.show([self._now, *self._curves.values()])
        chart.look_at(Window(0, 100 * MAX_SHARE, -5, 105))
        self.widget = chart.widget
        self._lane = self.lane(idle=True)
        self.follow("edits", self._mark_share)
        self.follow("distance spread", self._compute)

    def _mark_share(self) -> None:
        draw(self._now, x=[100 * self.state.planted.mean()] * 2, y=[-5, 105])

    def _compute(self) -> None:
        state = self.state
        work = partial(breakdown_curves, state.start, state.distance, state.spread)
        self._lane.submit(work, self._redraw)

    def _redraw(self, found: pd.DataFrame) -> None:
        for name, curve in self._curves.items():
            draw(curve, x=100 * found.index, y=100 * found[name])
