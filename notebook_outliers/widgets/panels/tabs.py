"""Panels of which one is shown at a time. The others do not exist, and so cost nothing."""

from collections.abc import Sequence
from typing import Any

from ..markup import LiveHtml, box, segments
from ..method import Panel
from ..scheduling import Scheduler
from ..view import View


class Tabs(View[Any]):
    """`look` is "tabs", or "segments" for a choice inside a tab."""

    def __init__(
        self, state: Any, scheduler: Scheduler, panels: Sequence[Panel], look: str = "tabs"
    ) -> None:
        super().__init__(state, scheduler)
        self._panels, self._look = {panel.label: panel for panel in panels}, look
        self._bar = LiveHtml(scheduler, f"nbo-bar-of-{look}", actions={"tab": self.open})
        self.widget = box([self._bar], "nbo-column", "nbo-grow")
        self.shown: View[Any] | None = None
        self._label = ""
        self.open(panels[0].label)

    def open(self, label: str) -> None:
        """Show the panel with this label."""
        if label == self._label:
            return
        panel = self.adopt(self._panels[label].build(self.state, self.scheduler))
        self.retire(self.shown)
        self.shown, self._label = panel, label
        self.widget.children = [self._bar, panel.widget]
        choices = [(one.label, one.label, one.tooltip) for one in self._panels.values()]
        self._bar.show(segments("tab", choices, label, self._look))
