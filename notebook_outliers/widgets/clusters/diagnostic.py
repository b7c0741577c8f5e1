"""A panel that needs a computation of its own, beyond the fit."""

from typing import Any, ClassVar

from sklearn.base import clone

from ..view import View


class Diagnostic(View[Any]):
    """Computes in the background, and again only when a parameter that matters has changed."""

    ignores: ClassVar[tuple[str, ...]]

    def start(self) -> None:
        """Begin to follow the result."""
        self._lane = self.lane(on_progress=self.state.progress_of(self._cancel))
        self._asked: tuple[Any, ...] = ()
        self._answer: Any = None
        self.follow("result", self._refresh)

    def compute(self, detector: Any, X: Any, shared: Any) -> Any:
        """Return what `redraw` needs, given an unfitted copy of the detector. Touch no widget."""
        raise NotImplementedError

    def redraw(self, answer: Any) -> None:
        """Show what `compute` returned, beside the current result."""
        raise NotImplementedError

    def _cancel(self) -> None:
        self._asked = ()
        self._lane.cancel()

    def _refresh(self) -> None:
        report, shared = self.state.result, self.state.shared
        parameters = report.detector.get_params(deep=False)
        # A fit has its own copy of a plugged-in estimator, which only its repr can match.
        asked = (report.table, [repr(v) for k, v in parameters.items() if k not in self.ignores])
        if asked != self._asked:
            self._asked, self._answer = asked, None
            detector = clone(report.detector)
            self._lane.submit(
                lambda: self.compute(detector, report.table.matrix, shared), self._show
            )
        elif self._answer is not None:
            self.redraw(self._answer)

    def _show(self, answer: Any) -> None:
        self._answer = answer
        self.redraw(answer)
