"""The detection ellipses, and the stepper through the rounds in which rows were removed."""

from typing import Any

import bqplot
import numpy as np

from ...messages.wording import count
from ...plotting.palette import cluster_colour
from ..markup import LiveHtml, button, tag
from ..plots.chart import FAINT_INK, draw
from ..plots.scatterplot import Layer, Scatterplot
from ..scheduling import Scheduler
from ..view import View


def _round_on_show(state: Any) -> int | None:
    """Return the number of the round, or None for the final result."""
    return state.round if 1 <= (state.round or 0) <= len(state.result.detector.rounds_) else None


class Ellipses(Layer):
    """The shadow of each cluster's limit on the plane of the plot."""

    def __init__(self, plot: Scatterplot) -> None:
        super().__init__(plot)
        self._lines = self.mark(bqplot.Lines, stroke_width=1.3, labels=["ellipses"])
        self.follow_plot(self._redraw, also="round show_ellipses")

    def _redraw(self) -> None:
        detector, number = self.state.result.detector, _round_on_show(self.state)
        if number is None:
            ellipsoids = detector.ellipsoids_
            colours = [cluster_colour(cluster) for cluster in detector.groups_["cluster"]]
        else:
            ellipsoids, colours = detector.rounds_[number - 1].ellipsoids, [FAINT_INK]
        outlines = self.plot.projection.outlines(ellipsoids)
        if len(outlines) and self.state.show_ellipses:
            draw(self._lines, x=outlines[..., 0], y=outlines[..., 1], colors=colours, visible=True)
        else:
            self._lines.visible = False


class RoundStepper(View[Any]):
    """Steps through the rounds. The plot then marks the rows that had been removed by then."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.widget = LiveHtml(
            scheduler, "nbo-row", "nbo-toolbar", "nbo-rounds", actions={"round": self._go}
        )
        self.follow("result", lambda: self._go(""))
        self.watch("round", self._redraw)

    def _go(self, number: str) -> None:
        self.state.round = int(number) if number else None
        self._redraw()

    def _redraw(self) -> None:
        report, number = self.state.result, _round_on_show(self.state)
        rounds = report.detector.rounds_
        if number is None:
            self.state.replay, words = None, f"Result after {count(len(rounds), 'round')}"
        else:
            removed = np.zeros(len(report.scores), dtype=bool)
            removed[np.concatenate([one.removed for one in rounds[:number]])] = True
            self.state.replay = removed
            gone = count(len(rounds[number - 1].removed), "row")
            words = f"Round {number} of {len(rounds)}: {gone} out"
        at = number or len(rounds) + 1
        steps = [
            ("«", 1, "Go to the first round of removing outliers", at <= 1),
            ("‹", at - 1, "Go back a round", at <= 1),
            ("›", at + 1 if at < len(rounds) else "", "Go on a round", number is None),
            ("»", "", "Go to the result", number is None),
        ]
        buttons = [
            button(label, "round", to, tooltip=tip, aria_label=tip, disabled=off, data_key=label)
            for label, to, tip, off in steps
        ]
        self.widget.show(tag("span.nbo-grow.nbo-clip", words), tag("div.nbo-segments", buttons))
