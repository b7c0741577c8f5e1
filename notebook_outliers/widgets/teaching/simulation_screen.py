"""The study's controls, and its bars beside the published ones."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from ...datasets import make_situation
from ...plotting.palette import cluster_colour
from ...study import published_table
from ..runtime import LiveHtml, Scheduler, View, box, button, choice, tag
from .looks import BAR_COLOUR, CLOUD_COLOUR, CLUSTERERS, LOOKS
from .markup import key
from .simulation_state import SITUATIONS, SimulationState


class SimulationScreen(View[SimulationState]):
    """Settings and one data set at the left, and a histogram for each combination."""

    def __init__(self, state: SimulationState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        commands = {
            "start": lambda: setattr(state, "running", True),
            "stop": lambda: setattr(state, "running", False),
            "reset": state.reset,
        }
        self._buttons = LiveHtml(scheduler, actions={"command": lambda name: commands[name]()})
        self._example = LiveHtml(scheduler, "nbo-example")
        self._bars = LiveHtml(scheduler, "nbo-column", "nbo-grow", "nbo-study")
        situations = {f"{number}. {name}": number for number, name in SITUATIONS.items()}
        lengths = {str(n): n for n in (10, 30, 100, 300, 1000)}
        controls = [
            choice(self, "situation", "Situation", situations, "What the data sets look like"),
            choice(self, "n_runs", "Runs", lengths, "Data sets to draw. The paper drew 100"),
            self._buttons,
            self._example,
        ]
        settings = box(controls, "nbo-column", "nbo-settings")
        self.widget = box([settings, self._bars], "nbo-teaching")
        self.follow("situation", self._draw_example)
        self.follow("running n_done n_runs", self._draw_buttons)
        self.follow("situation random_state n_done n_runs", self._draw_bars)

    def _draw_buttons(self) -> None:
        state = self.state
        if state.running:
            toggle = button("Stop", "command", "stop", tooltip="Keep the runs so far", data_key=0)
        else:
            toggle = button(
                "Resume" if 0 < state.n_done < state.n_runs else "Start",
                "command",
                "start",
                tooltip="Draw data sets, and let AIC choose k on each",
                disabled=state.n_done >= state.n_runs,
                data_key=0,
            )
        reset = button("Reset", "command", "reset", tooltip="Forget this situation's runs")
        self._buttons.show(tag("div.nbo-segments", toggle, reset))

    def _draw_example(self) -> None:
        rows = make_situation(self.state.situation)
        points = rows[["x1", "x2"]].to_numpy()
        points = (points - points.min(axis=0)) / np.ptp(points, axis=0) * 94 + 3
        groups = np.where(rows.group == "outlier", -1, pd.factorize(rows.group)[0])
        dots = [
            tag("circle", cx=f"{x:.1f}", cy=f"{100 - y:.1f}", r=1.3, fill=cluster_colour(group))
            for (x, y), group in zip(points, groups, strict=True)
        ]
        self._example.show(
            tag("div.nbo-label", "One such data set"), tag("svg", dots, viewBox="0 0 100 100")
        )

    def _draw_bars(self) -> None:
        state = self.state
        ours, published = state.table(), published_table(state.situation)
        cells = [tag("span"), *(tag("b", look.label) for look in LOOKS.values())]
        for clusterer, label in CLUSTERERS.items():
            cells.append(tag("b", label))
            cells += [
                _histogram(ours.loc[clusterer, name], published.loc[clusterer, name])
                for name in LOOKS
            ]
        heading = [
            tag("strong.nbo-grow", "How often AIC chose each k, in %"),
            key(BAR_COLOUR, f"{state.n_done} of {max(state.n_runs, state.n_done)} runs"),
            tag("progress", value=str(state.n_done), max=state.n_runs),
            key(CLOUD_COLOUR, f"Table {state.situation} of the paper"),
        ]
        footing = "Each run draws a new data set, and tries k = 1 to 6 in all nine combinations."
        if state.n_done:
            apart = state.result.total_variation().mean()
            footing = (
                f"Mean total variation distance from the paper: {apart:.2f}. "
                "It is 0 for equal bars, and 1 for bars that never overlap."
            )
        self._bars.show(
            tag("div.nbo-row", heading),
            tag("div.nbo-histograms.nbo-grow", cells),
            tag("div.nbo-faint", footing),
        )


def _histogram(ours: pd.Series, published: pd.Series) -> Markup:
    def bar(share: float, colour: str) -> Markup:
        label = tag("span", f"{100 * share:.0f}") if share >= 0.005 else None
        return tag("div", label, style=f"height:{100 * share:.1f}%;background:{colour}")

    pairs = [
        tag(
            "div",
            tag("div.nbo-pair", bar(ours[k], BAR_COLOUR), bar(published[k], CLOUD_COLOUR)),
            tag("span.nbo-faint", k),
            title=f"k = {k}: {ours[k]:.0%} here, {published[k]:.0%} in the paper",
        )
        for k in ours.index
    ]
    return tag("div.nbo-histogram", pairs)
