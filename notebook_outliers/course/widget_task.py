"""A task that is answered by bringing a widget to some state."""

import json
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import pandas as pd

from ..widgets import Explorer, explore
from ..widgets.runtime import Rule
from ..widgets.state import ExplorerState
from .feedback import Mistake, Unanswered
from .tasks import Task

WidgetT = TypeVar("WidgetT")


class WidgetTask(Task, Generic[WidgetT]):
    """The evidence is what a check needs of the widget, and `opening` is the evidence at first.

    The *work* is all that it takes to show the widget again as the student left it.
    """

    opening: Any

    @abstractmethod
    def new_widget(self) -> WidgetT:
        """Return the widget as it is handed out."""

    @abstractmethod
    def evidence_in(self, widget: Any) -> Any:
        """Return the evidence in whatever the student passes for the widget."""

    @abstractmethod
    def work_in(self, widget: WidgetT) -> Any:
        """Return the work, as JSON can hold it."""

    @abstractmethod
    def resume(self, widget: WidgetT, work: Any) -> None:
        """Put saved work into a widget."""

    @abstractmethod
    def watch(self, widget: WidgetT, on_change: Callable[[], None]) -> None:
        """Call `on_change` whenever the work may have changed."""

    @abstractmethod
    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        """Return the evidence and the work, given the evidence in a file of format 1."""

    def collect(self, answer: Any) -> Any:
        if (evidence := self.evidence_in(answer)) == self.opening:
            raise Unanswered("Work in the widget above, then run this cell again.")
        return evidence


class _AfterTheRules(Rule[ExplorerState]):
    """By the time that it hears of a result, the review has recorded its settings."""

    costly = True


class ExplorerTask(WidgetTask[Explorer]):
    """The work is the explorer's review file, which holds its settings too."""

    data: pd.DataFrame
    detector: Any = None

    def new_widget(self) -> Explorer:
        # The progress keeps this review. A second copy in the browser could disagree with it.
        return explore(self.data, self.detector, review=False)

    def work_in(self, widget: Explorer) -> Any:
        return json.loads(widget.state.review.to_bytes())

    def resume(self, widget: Explorer, work: Any) -> None:
        widget.state.review.restore(json.dumps(work).encode())

    def watch(self, widget: Explorer, on_change: Callable[[], None]) -> None:
        watcher = _AfterTheRules(widget.state, widget.scheduler)
        watcher.watch("result review_edits", on_change)

    def own_explorer(self, answer: Any, method: str | None = None) -> Explorer:
        """Return the answer once it is known to be an explorer of this task's table, and fitted."""
        shows_data = isinstance(answer, Explorer) and answer.state.has_table
        if not (shows_data and self.data.equals(answer.state.review.table.frame)):
            raise Mistake(f"Pass the explorer that lab.widget({self.name!r}) gave you.")
        explorer: Explorer = answer
        if method and explorer.state.method != method:
            raise Mistake(f"Switch the explorer back to {method.title()}, at its top right.")
        if method and len(explorer.state.columns) != self.data.shape[1]:
            raise Mistake("Measure every column again, under Columns.")
        explorer.state.settle()
        return explorer
