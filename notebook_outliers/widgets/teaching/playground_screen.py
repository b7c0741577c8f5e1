"""The playground's controls, its plot of points, and the scores of the estimators."""

from functools import partial
from typing import Any

import bqplot
import numpy as np

from ...messages.wording import count
from ...plotting.window import Window
from ...study.contamination import MAX_DISTANCE, MAX_SHARE
from ..plots.chart import FAINT_INK, Chart, draw
from ..runtime import LiveHtml, Scheduler, View, box, button, segments, steps, tag
from .looks import CLOUD_COLOUR, LOOKS, PLANTED_COLOUR, Look
from .markup import score_table
from .playground_state import PlaygroundState

_SHARES = [percent / 100 for percent in range(round(100 * MAX_SHARE) + 1)]
_DISTANCES = [half / 2 for half in range(round(2 * MAX_DISTANCE) + 1)]
_SPREADS = [step / 20 for step in range(1, 61)]
_MODES = [
    ("move", "Move", "Drag a point"),
    ("add", "Add", "Click an empty place to add a point"),
    ("remove", "Remove", "Click a point to remove it"),
]
_SYMBOLS = {"square": "□", "circle": "○", "diamond": "◇"}


class PlaygroundScreen(View[PlaygroundState]):
    """Settings, plot and side panel, laid out as in the explorer."""

    def __init__(self, state: PlaygroundState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "mode": partial(setattr, state, "mode"),
            "reset": lambda _: state.reset(),
        }
        self._tools = LiveHtml(scheduler, "nbo-column", actions=actions)
        self._scores = LiveHtml(scheduler, "nbo-scores")
        sliders = [
            steps(self, "share", "Share planted", _SHARES, "The clump's part of all", percent=True),
            steps(self, "distance", "Distance", _DISTANCES, "In standard deviations of the cloud"),
            steps(self, "spread", "Spread", _SPREADS, "The clump's width. 1 is the cloud's"),
        ]
        plot, curves = PointPlot(state, scheduler), BreakdownPlot(state, scheduler)
        settings = box([*sliders, self._tools], "nbo-column", "nbo-settings")
        side = box([self._scores, self.adopt(curves).widget], "nbo-column", "nbo-side")
        self.widget = box([settings, self.adopt(plot).widget, side], "nbo-teaching")
        self.follow("mode", self._draw_tools)
        self.follow("ellipses", self._draw_scores)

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
        planted = state.arrangement.planted
        n_planted = int(planted.sum())
        rows = []
        for name, flagged in state.flagged.items():
            look, found = LOOKS[name], int(planted[flagged].sum())
            line = tag("span.nbo-line-key", style=f"border-top-style:{look.line}")
            key = tag("span", line, _SYMBOLS[look.marker], style=f"color:{look.colour}")
            numbers = [f"{found} of {n_planted}" if n_planted else "–", len(flagged) - found]
            rows.append([[key, f" {look.label}"], *numbers])
        self._scores.show(
            score_table(["Flagged by", "Planted", "Others"], rows),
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


def _line(chart: Chart, look: Look) -> bqplot.Mark:
    style = {"line_style": look.line, "stroke_width": 4 if look.line == "dotted" else 2}
    return chart.mark(bqplot.Lines, colors=[look.colour], labels=[look.label], **style)


class PointPlot(View[PlaygroundState]):
    """The points under the mouse, with an ellipse and a set of rings for each estimator."""

    def __init__(self, state: PlaygroundState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._chart = chart = Chart(self, state.labels[0], state.labels[1])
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
        self._dots.on_drag(scheduler.gesture(self._drag))
        self._dots.on_drag_end(scheduler.gesture(self._drop))
        self._dots.on_element_click(scheduler.gesture(self._click))
        self._dots.observe(scheduler.gesture(self._take_added), "x")
        self.follow("mode", self._set_mode)
        self.follow("ellipses", self._draw_ellipses)
        self.follow("arrangement dragging", self._draw_dots)
        self.follow("window", self._draw_axes)

    def _set_mode(self) -> None:
        mode = self.state.mode
        click = "add" if mode == "add" else None
        draw(self._dots, enable_move=mode == "move", interactions={"click": click})

    def _drag(self, _: object, event: dict[str, Any]) -> None:
        # The mouse reports faster than three estimators fit, so only its latest place is fitted.
        waiting, self.state.dragging = self._held is not None, True
        self._held = event["index"], event["point"]["x"], event["point"]["y"]
        if not waiting:
            self.scheduler.later(0.02, self._follow_mouse)

    def _drop(self, _: object, event: dict[str, Any]) -> None:
        self._held = event["index"], event["point"]["x"], event["point"]["y"]
        with self.state.changing():
            self.state.dragging = False
            self._follow_mouse()

    def _follow_mouse(self) -> None:
        held, self._held = self._held, None
        if held is not None:
            self.state.arrangement = self.state.arrangement.moved(*held)

    def _click(self, _: object, event: dict[str, Any]) -> None:
        """A quick second click still counts the point that the first removed, so go by place."""
        state, clicked = self.state, (event["data"]["x"], event["data"]["y"])
        there = np.flatnonzero((state.arrangement.points == clicked).all(axis=1))
        if state.mode == "remove" and len(there):
            state.arrangement = state.arrangement.without(there[-1])

    def _take_added(self, _: object) -> None:
        """bqplot adds a point in the browser, and sends back the longer arrays."""
        state, dots = self.state, self._dots
        if state.mode == "add" and len(dots.x) > len(state.arrangement.points):
            try:
                state.arrangement = state.arrangement.with_point(dots.x[-1], dots.y[-1])
            finally:
                self._draw_dots()

    def _draw_ellipses(self) -> None:
        state, points = self.state, self.state.arrangement.points
        for name, flagged in state.flagged.items():
            outline = state.ellipses[name].outline()
            draw(self._outlines[name], x=outline[:, 0], y=outline[:, 1])
            draw(self._rings[name], x=points[flagged, 0], y=points[flagged, 1])

    def _draw_dots(self) -> None:
        # Sending the points would pull the dragged one back to where the mouse was.
        if not self.state.dragging:
            points, planted, _ = self.state.arrangement
            colours = np.where(planted, PLANTED_COLOUR, CLOUD_COLOUR).tolist()
            draw(self._dots, x=points[:, 0], y=points[:, 1], colors=colours)

    def _draw_axes(self) -> None:
        if self.state.window is not None:
            self._chart.look_at(self.state.window)


class BreakdownPlot(View[PlaygroundState]):
    """How much of the clump each estimator would flag, were its share another."""

    def __init__(self, state: PlaygroundState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        chart = Chart(self, "share planted, %", "clump flagged, %")
        self._curves = {name: _line(chart, look) for name, look in LOOKS.items()}
        self._now = chart.mark(bqplot.Lines, colors=[FAINT_INK], stroke_width=1)
        chart.show([self._now, *self._curves.values()])
        chart.look_at(Window(0, 100 * MAX_SHARE, -5, 105))
        self.widget = chart.widget
        self.follow("share", self._mark_share)
        self.follow("curves", self._draw_curves)

    def _mark_share(self) -> None:
        draw(self._now, x=[100 * self.state.share] * 2, y=[-5, 105])

    def _draw_curves(self) -> None:
        if (found := self.state.curves) is not None:
            for name, curve in self._curves.items():
                draw(curve, x=100 * found.index, y=100 * found[name])
