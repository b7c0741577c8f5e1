"""The detection ellipses, and the stepper through the rounds in which rows were removed."""

import bqplot
import numpy as np

from ...messages.wording import count
from ...plotting.colouring import group_colours
from ...report import Report
from ..plots.chart import FAINT_INK, draw
from ..plots.scatterplot import Layer, Scatterplot
from ..runtime import LiveHtml, Rule, Scheduler, View, button, tag
from ..state import ExplorerState, Replay
from .state import ClusterState


class RoundKeeper(Rule[ExplorerState]):
    """Turns `round` into the rows that had been removed by then. A refit ends the replay."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self._result: Report | None = None
        self.watch("result round comparing", self._replay)

    def _replay(self) -> None:
        state, own = self.state, self.own
        rounds = state.report.detector.rounds_ if state.shows_fit_of(own) else []
        if state.result is not self._result or not 1 <= (own.round or 0) <= len(rounds):
            own.round = None
        self._result = state.result
        if own.round is None:
            state.replay = None
            return
        removed = [state.report.seen.positions[one.removed] for one in rounds[: own.round]]
        gone = np.concatenate(removed)
        summary = (
            f"{count(len(gone), 'row')} removed by round {own.round} of {len(rounds)} · "
            f"{len(removed[-1]):,} in this round"
        )
        state.replay = Replay(gone, removed[-1], summary)


class Ellipses(Layer):
    """The shadow of each cluster's limit on the plane of the plot."""

    def __init__(self, plot: Scatterplot) -> None:
        self.own = plot.state.part(ClusterState)
        super().__init__(plot, self.own)
        self._lines = self.mark(bqplot.Lines, stroke_width=1.3, labels=["ellipses"])
        self.follow_plot(self._redraw, also="round show_ellipses")

    def _redraw(self) -> None:
        report, number = self.state.report, self.own.round
        if number is None:
            ellipsoids, colours = report.result.ellipsoids, group_colours(report)
        else:
            ellipsoids, colours = report.detector.rounds_[number - 1].ellipsoids, [FAINT_INK]
        # Beside the colours of a label column, those of clusters would be taken for its levels.
        colours = colours if colours and self.state.colouring is None else [FAINT_INK]
        outlines = self.plot.projection.outlines(ellipsoids)
        if len(outlines) and self.own.show_ellipses:
            draw(self._lines, x=outlines[..., 0], y=outlines[..., 1], colors=colours, visible=True)
        else:
            self._lines.visible = False


class RoundStepper(View[ExplorerState]):
    """Steps through the rounds. The plot then marks the rows that had been removed by then."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self.widget = LiveHtml(
            scheduler, "nbo-row", "nbo-toolbar", "nbo-rounds", actions={"round": self._go}
        )
        self.follow("result round", self._redraw)

    def _go(self, number: str) -> None:
        self.own.round = int(number) if number else None

    def _redraw(self) -> None:
        rounds, number = self.state.report.detector.rounds_, self.own.round
        words = f"Result after {count(len(rounds), 'round')}"
        if number is not None:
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
