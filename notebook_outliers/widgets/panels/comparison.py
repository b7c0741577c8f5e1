"""Every detector side by side, on plots that share their axes, zoom and selection."""

from typing import Any

import ipywidgets
import numpy as np

from ...report import Report
from ...report.comparison import true_outliers
from ...tables import Table
from ..plots.scatterplot import Scatterplot
from ..runtime import LiveHtml, Scheduler, View, bind, box, lean, tag
from ..state import ExplorerState
from .toolbar import Toolbar


class ComparisonStage(View[ExplorerState]):
    """A card for each detector, over one toolbar."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._cards: dict[str, _Card] = {}
        self._waiting = LiveHtml(scheduler, "nbo-empty")
        self._waiting.show("Running each detector…")
        self._grid = box([], "nbo-compared")
        self._truth = self._truth_picker()
        toolbar = self.adopt(Toolbar(state, scheduler, self._truth))
        self.widget = box([self._grid, toolbar.widget], "nbo-stage", "nbo-column")
        self.follow("compared comparison", self._redraw)

    def _truth_picker(self) -> list[ipywidgets.Widget]:
        state = self.state
        names = list(dict.fromkeys(filter(None, [*_label_columns(state.table), state.truth])))
        if not names:
            return []
        # A dropdown whose value is None is blank, so "" stands for no labels.
        dropdown = lean(
            ipywidgets.Dropdown,
            options=[("none", ""), *zip(names, names, strict=True)],
            description="True labels",
            tooltip="A column that marks the true outliers, for precision and recall",
        )

        def offer(name: str) -> None:
            if name and (name, name) not in dropdown.options:
                dropdown.options = [*dropdown.options, (name, name)]

        bind(
            self,
            dropdown,
            "truth",
            read=lambda: state.truth or "",
            write=lambda name: setattr(state, "truth", name or None),
            prepare=offer,
        )
        return [dropdown]

    def _redraw(self) -> None:
        state = self.state
        for name, card in list(self._cards.items()):
            if card.outcome is not state.compared.get(name):
                self.retire(self._cards.pop(name))
        if state.comparison is None:
            self._grid.children = [self._waiting]
            return
        board = state.comparison.scoreboard()
        for name, outcome in state.compared.items():
            if name not in self._cards:
                self._cards[name] = self.adopt(_Card(state, self.scheduler, outcome))
            self._cards[name].title(name, board.loc[name] if name in board.index else None)
        self._grid.children = [self._cards[name].widget for name in state.compared]


def _label_columns(table: Table) -> list[str]:
    """Return the unmeasured columns that could mark the true outliers."""
    names = []
    for name in table.frame.columns:
        if name not in table.columns and table.frame[name].iloc[:1000].astype(str).nunique() <= 3:
            try:
                true_outliers(table, name)
            except ValueError:
                continue
            names.append(name)
    return names


class _Card(View[ExplorerState]):
    """One detector's counts over its plot, or the reason that it has none."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler, outcome: Report | str) -> None:
        super().__init__(state, scheduler)
        self.outcome = outcome
        self._heading = LiveHtml(scheduler, "nbo-heading")
        if isinstance(outcome, Report):
            body = self.adopt(Scatterplot(state, scheduler, outcome)).widget
        else:
            body = LiveHtml(scheduler, "nbo-empty")
            body.show(outcome)
        self.widget = box([self._heading, body], "nbo-column")

    def title(self, name: str, counts: Any) -> None:
        """Show the name, and a line of the comparison's scoreboard."""
        lines = [tag("div.nbo-clip", tag("b", name), title=name)]
        if counts is not None:
            found = f"{counts['flagged']:,.0f} flagged, {counts['alone']:,.0f} by it alone"
            lines.append(tag("div.nbo-clip.nbo-faint", found))
        if counts is not None and "recall" in counts:
            precision, recall = (
                "–" if np.isnan(v) else f"{v:.0%}" for v in counts[["precision", "recall"]]
            )
            meaning = (
                "Precision: its flags that are true outliers. Recall: true outliers that it flags"
            )
            lines.append(
                tag("div.nbo-clip", f"precision {precision} · recall {recall}", title=meaning)
            )
        self._heading.show(lines)
