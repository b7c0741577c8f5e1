"""A task that is answered by bringing a widget to some state."""

from abc import abstractmethod
from typing import Any

import pandas as pd

from ..widgets import Explorer
from .feedback import Mistake, Unanswered
from .tasks import Task


class WidgetTask(Task):
    """The evidence is the state of the widget, and `opening` is the state that it starts in."""

    opening: Any

    @abstractmethod
    def widget(self, state: Any) -> Any:
        """Return the widget in a given state."""

    @abstractmethod
    def state_of(self, widget: Any) -> Any:
        """Return the state of the student's widget."""

    def collect(self, answer: Any) -> Any:
        if (state := self.state_of(answer)) == self.opening:
            raise Unanswered("Work in the widget above, then run this cell again.")
        return state

    def own_report(self, explorer: Any, method: str | None = None) -> Any:
        """Return the report of an explorer, once it is known to show this task's table."""
        table: pd.DataFrame = self.data
        if not isinstance(explorer, Explorer) or not table.equals(explorer.table.frame):
            raise Mistake(f"Pass the explorer that lab.widget({self.name!r}) gave you.")
        if method and explorer.method != method:
            raise Mistake(f"Switch the explorer back to {method.title()}, at its top right.")
        if method and len(explorer.columns) != table.shape[1]:
            raise Mistake("Tick every column again under Columns.")
        return explorer.report


def bounded(settings: dict[str, Any], **most: int) -> dict[str, Any]:
    """Refuse settings that would make a check, or the marking of a class, take long."""
    for name, limit in most.items():
        if settings[name] != "auto" and settings[name] > limit:
            raise Mistake(f"Keep {name} at {limit} or less.")
    return settings
