"""Every detector side by side, on plots that share their axes, zoom and selection."""

from collections.abc import Mapping
from typing import Any

import ipywidgets
import numpy as np

from ..._numeric.progress import Cancelled, checkpoint
from ...report import Report, build_report
from ...report.comparison import Comparison, true_outliers
from ...tables import Table
from ..controls import bind
from ..fitting import Fitter
from ..markup import LiveHtml, box, tag
from ..plots.scatterplot import Scatterplot
from ..scheduling import Scheduler
from ..state import ExplorerState
from ..view import View
from .toolbar import Toolbar


class ComparisonStage(View[ExplorerState]):
    """Fits the methods, each with its own settings, and then `rivals`, in the background."""

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, fitter: Fitter, rivals: Mapping[str, Any]
    ) -> None:
        super().__init__(state, scheduler)
        self._fitter, self._rivals = fitter, rivals
        self._fitted: dict[str, tuple[Any, Report | str]] = {}
        self._cards: dict[str, _Card] = {}
        self._waiting = LiveHtml(scheduler, "nbo-empty")
        self._waiting.show("Running each detector…")
        self._grid = box([self._waiting], "nbo-compared")
        self._truth = self._truth_picker()
        toolbar = self.adopt(Toolbar(state, scheduler, self._truth))
        self.widget = box([self._grid, toolbar.widget], "nbo-stage", "nbo-column")
        self._lane = self.lane(
            on_progress=state.progress_of(lambda: setattr(state, "comparing", False))
        )
        self.on_stop(lambda: setattr(state, "comparison", None))
        settings = state.trait_names(method=lambda name: name is not None)
        self.follow(" ".join(["result", "truth", *settings]), self._refit)

    def _truth_picker(self) -> list[ipywidgets.Widget]:
        state = self.state
        names = list(dict.fromkeys(filter(None, [*_label_columns(state.table), state.truth])))
        if not names:
            return []
        # A dropdown whose value is None is blank, so "" stands for no labels.
        dropdown = ipywidgets.Dropdown(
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

    def _refit(self) -> None:
        state, fitter = self.state, self._fitter
        table, shared, known = state.table, state.shared, self._fitted
        detectors = {one.label: fitter.detector(name) for name, one in fitter.choices.items()}
        detectors |= self._rivals
        refusals = {one.label: one.kind.refusal(table) for one in fitter.choices.values()}
        if state.comparison is not None and state.comparison.table is not table:
            state.comparison = None

        def fit_all() -> dict[str, tuple[Any, Report | str]]:
            fitted = {}
            for done, (name, detector) in enumerate(detectors.items()):
                checkpoint(f"Running {name}", done / len(detectors))
                key = (table, repr(detector))
                reuse = name in known and known[name][0] == key
                outcome = known[name][1] if reuse else refusals.get(name)
                fitted[name] = (key, outcome or _attempt(table, detector, shared))
            return fitted

        self._lane.submit(fit_all, self._show, background=self.scheduler.in_gesture)

    def _show(self, fitted: dict[str, tuple[Any, Report | str]]) -> None:
        state, self._fitted = self.state, fitted
        outcomes = {name: outcome for name, (_, outcome) in fitted.items()}
        reports = {name: one for name, one in outcomes.items() if isinstance(one, Report)}
        truth = None
        if state.truth is not None and state.truth not in state.table.columns:
            try:
                truth = true_outliers(state.table, state.truth)
            except ValueError as error:
                self.scheduler.on_error(error)
        state.comparison = comparison = Comparison(reports, truth)
        board = comparison.scoreboard()
        for name, outcome in outcomes.items():
            if name not in self._cards or self._cards[name].outcome is not outcome:
                self.retire(self._cards.get(name))
                self._cards[name] = self.adopt(_Card(state, self.scheduler, outcome))
            self._cards[name].title(name, board.loc[name] if name in reports else None)
        self._grid.children = [card.widget for card in self._cards.values()]


def _attempt(table: Table, detector: Any, shared: Any) -> Report | str:
    """One detector that refuses the table must not cost the others their place."""
    try:
        return build_report(table, detector, shared)
    except Cancelled:
        raise
    except Exception as error:
        return str(error)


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
