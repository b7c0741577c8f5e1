"""Panels of which one is shown at a time. The others do not exist, and so cost nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from traitlets import HasTraits

from ..runtime import LiveHtml, Scheduler, View, box, segments
from ..state import ExplorerState


class Tab(NamedTuple):
    """`build(state, scheduler)` makes the tab's view, each time that it is opened."""

    label: str
    tooltip: str
    build: Callable[[ExplorerState, Scheduler], View[HasTraits]]


class Tabs(View[ExplorerState]):
    """The trait `name` of `holder` is the label of the open tab.

    `look` is "tabs", or "segments" for a choice inside a tab.
    """

    def __init__(
        self,
        state: ExplorerState,
        scheduler: Scheduler,
        holder: HasTraits,
        name: str,
        tabs: Sequence[Tab],
        look: str = "tabs",
    ) -> None:
        super().__init__(state, scheduler, holder)
        self._tabs, self._look, self._name = {tab.label: tab for tab in tabs}, look, name
        actions = {"tab": lambda label: setattr(holder, name, label)}
        self._bar = LiveHtml(scheduler, f"nbo-bar-of-{look}", actions=actions)
        self.widget = box([self._bar], "nbo-column", "nbo-grow")
        self.shown: View[HasTraits] | None = None
        self.follow(name, self._open)

    def _open(self) -> None:
        label = getattr(self.holder_of(self._name), self._name)
        self.retire(self.shown)
        self.shown = None
        self.shown = self.adopt(self._tabs[label].build(self.state, self.scheduler))
        self.widget.children = [self._bar, self.shown.widget]
        choices = [(tab.label, tab.label, tab.tooltip) for tab in self._tabs.values()]
        self._bar.show(segments("tab", choices, label, self._look))
