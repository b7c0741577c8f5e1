"""Keep the result in step with the settings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._numeric.progress import Cancelled
from ..detectors.shared_work import SharedWork
from ..report import Report, build_report
from ..tables import Table, prepare
from .axes import axes_for
from .method import Method, Settings
from .scheduling import Scheduler
from .state import NO_ROWS, ExplorerState, LiveReview, Question
from .view import View

# The method that takes a table of any shape.
_FALLBACK = "threshold"


class Choice(NamedTuple):
    """A method on offer, and the detector that gives the parameters which have no control."""

    kind: type[Method]
    label: str
    template: Any


class Request(NamedTuple):
    """All that a result depends on."""

    method: str
    columns: list[str]
    truth: Any
    settings: Settings


class Fitter(View[ExplorerState]):
    """Refits when a setting changes: at once for code, and in the background for a gesture.

    If a fit fails or is cancelled, the settings go back to those of the last good result. So the
    controls never describe anything but the result that is on show, or the one on its way.
    """

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, choices: Mapping[str, Choice]
    ) -> None:
        super().__init__(state, scheduler)
        self.choices = choices
        self._lane = self.lane(on_progress=state.progress_of(self.cancel))
        self._latest: dict[str, Request] = {}
        self._requested: Request | None = None
        self._good: Request | None = None
        self._opening = False
        self._displaced: str | None = None
        settings = state.trait_names(method=lambda name: name is not None)
        self.watch(" ".join(["method", "columns", "truth", *settings]), self._on_change)

    @property
    def method_on_show(self) -> str:
        """The method of the last good result, which stays until the next has come."""
        return self._good.method if self._good else self.state.method

    def open(self, table: Table, background: bool, insist: bool = False) -> None:
        """Start afresh on a table. Unless told to `insist`, leave a method that cannot take it."""
        state = self.state
        wanted = self._displaced if self._displaced and state.method == _FALLBACK else state.method
        refusal = "" if insist else self.choices[wanted].kind.refusal(table)
        self._displaced = wanted if refusal else None
        notice = Question(f"{refusal} Threshold is used instead.", {}) if refusal else None
        self._lane.cancel()
        again = state.table is not None
        per_table = state.traits(per_table=True) if again else {}
        self._good, self._latest, self._opening = None, {}, True
        self._write(
            {
                **{name: trait.default() for name, trait in per_table.items()},
                "method": _FALLBACK if refusal else wanted,
                "question": notice,
                "truth": None if again else state.truth,
                "table": table,
                "columns": list(table.columns),
                "shared": SharedWork(),
                "result": None,
                "stability": None,
                "comparison": None,
                "selected": NO_ROWS,
                "review": LiveReview(table, self._count_edit),
            }
        )
        self._opening = False
        self._latest = {method: self._request(method) for method in self.choices}
        self._submit(self._request(), background)

    def detector(self, method: str) -> Any:
        """Return the unfitted detector that a method's settings describe."""
        kind, _, template = self.choices[method]
        return kind.detector(template, self._request(method).settings)

    def settle(self) -> None:
        """Wait for the fit that is on its way, if any."""
        self._lane.settle()

    def cancel(self) -> None:
        """Give up the fit that is on its way."""
        self._lane.cancel()
        self._fail(Cancelled())

    def _count_edit(self) -> None:
        self.state.review_edits += 1

    def _request(self, method: str | None = None) -> Request:
        state = self.state
        method = method or state.method
        settings = state.trait_values(method=method)
        if last := self._latest.get(method):
            changed = {name for name, value in settings.items() if value != last.settings[name]}
            changed |= {"columns"} if state.columns != last.columns else set()
            settings = self.choices[method].kind.revised(settings, changed)
        return Request(method, list(state.columns), state.truth, settings)

    def _on_change(self) -> None:
        if self.state.table is None or self._opening:
            return
        if (request := self._request()) != self._requested:
            self._requested = request
            self._write(request.settings)
            self._submit(request, self.scheduler.in_gesture)

    def _submit(self, request: Request, background: bool) -> None:
        self._requested = self._latest[request.method] = request
        kind, _, template = self.choices[request.method]
        last_table, last_shared = self.state.table, self.state.shared

        def fit() -> tuple[Report, SharedWork]:
            table, shared = last_table, last_shared
            if not request.columns:
                raise ValueError("Keep at least one column to measure.")
            if request.columns != table.columns or request.truth in table.columns:
                barred = [] if request.truth is None else [request.truth]
                table, shared = prepare(table, request.columns, exclude=barred), SharedWork()
            if refusal := kind.refusal(table):
                raise ValueError(f"{refusal} Measure fewer columns, or use Threshold.")
            return build_report(table, kind.detector(template, request.settings), shared), shared

        self._lane.submit(fit, lambda done: self._deliver(request, *done), self._fail, background)

    def _deliver(self, request: Request, report: Report, shared: SharedWork) -> None:
        state = self.state
        request = request._replace(columns=list(report.table.columns))
        self._good = self._requested = self._latest[request.method] = request
        news = {"result": report, "shared": shared, "error": "", "replay": None}
        if state.result is not None and state.question and not state.question.answers:
            news["question"] = None
        if report.table is not state.table or state.result is None:
            news |= {"table": report.table, "columns": list(request.columns), "stability": None}
            news |= {"window": None, **axes_for(report, state)}
        self._write(news)

    def _fail(self, error: Exception) -> None:
        if good := self._good:
            self._requested = self._latest[good.method] = good
            shared = {"method": good.method, "columns": list(good.columns), "truth": good.truth}
            self._write(shared | good.settings)
        elif isinstance(error, Cancelled):
            self._requested = None
            self.state.error = "The fit was cancelled. Change a setting to start another."
        if not isinstance(error, Cancelled):
            self.scheduler.on_error(error)

    def _write(self, values: Mapping[str, Any]) -> None:
        """Change traits together, so that no view sees half of the change."""
        with self.state.hold_trait_notifications():
            for name, value in values.items():
                setattr(self.state, name, value)
