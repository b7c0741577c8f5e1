"""Run every detector while the comparison is on show."""

from typing import Any, NamedTuple

from ..._numeric.progress import Cancelled, checkpoint
from ...detectors.shared_work import SharedWork
from ...report import Options, Report, build_report
from ...report.comparison import Comparison, true_outliers
from ...tables import Table
from ..runtime import Rule, Scheduler
from ..state import ExplorerState
from ..voice import on_screen


class _Outcome(NamedTuple):
    """A report or a refusal, and all that it depends on."""

    key: tuple[Any, ...]
    report: Report | str


class ComparisonKeeper(Rule[ExplorerState]):
    """Fits the methods, each with its own settings, and then the rivals, in the background."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._outcomes: dict[str, _Outcome] = {}
        self._lane = self.lane(on_progress=state.progress_of(self._leave))
        self.watch("comparing result truth", self._ask)
        for method in state.methods.values():
            self.watch(" ".join(method.trait_names(setting=True)), self._ask, method)

    @property
    def rank(self) -> int:
        """The comparison builds on the fit, and so comes after it."""
        return super().rank + 2

    def _leave(self) -> None:
        self.state.comparing = False

    def _ask(self) -> None:
        state = self.state
        if not state.comparing or state.result is None:
            self._lane.cancel()
            self._outcomes, state.comparison, state.compared = {}, None, {}
            return
        if state.fitting:
            return
        table, shared, options = state.measured, state.shared, state.report.options
        methods, known = state.methods.values(), self._outcomes
        detectors = {one.label: one.detector(one.settings()) for one in methods} | state.rivals
        refusals = {one.label: one.refusal(table, options, one.settings()) for one in methods}
        inputs = (table, id(options.reference), repr({**vars(options), "reference": None}))
        if any(outcome.key[0] is not table for outcome in known.values()):
            state.comparison, state.compared = None, {}
        own = {state.methods[state.result_method].label: state.report}

        def fit_all() -> dict[str, _Outcome]:
            outcomes = {}
            for done, (name, detector) in enumerate(detectors.items()):
                checkpoint(f"Running {name}", done / len(detectors))
                key = (*inputs, repr(detector))
                ready = known[name].report if name in known and known[name].key == key else None
                report = own.get(name) or ready or refusals.get(name)
                outcomes[name] = _Outcome(key, report or _attempt(table, detector, shared, options))
            return outcomes

        self._lane.submit(fit_all, self._show, background=self.scheduler.in_gesture)

    def _show(self, outcomes: dict[str, _Outcome]) -> None:
        state, self._outcomes = self.state, outcomes
        state.compared = compared = {name: outcome.report for name, outcome in outcomes.items()}
        truth = None
        if state.truth is not None and state.truth not in state.table.columns:
            try:
                truth = true_outliers(state.table, state.truth)
            except ValueError as error:
                self.scheduler.on_error(error)
        reports = {name: one for name, one in compared.items() if isinstance(one, Report)}
        state.comparison = Comparison(reports, truth)


def _attempt(table: Table, detector: Any, shared: SharedWork, options: Options) -> Report | str:
    """One detector that refuses the table must not cost the others their place."""
    try:
        return build_report(table, detector, shared, options)
    except Cancelled:
        raise
    except Exception as error:
        return on_screen(error)
