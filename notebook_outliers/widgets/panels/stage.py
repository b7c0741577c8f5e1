"""The middle of the explorer for one method: settings, scatterplot and side panel."""

from typing import Any

from ..markup import LiveHtml, box, tag
from ..method import Method
from ..plots.scatterplot import Scatterplot
from ..scheduling import Scheduler
from ..state import ExplorerState
from ..view import View
from .columns import ColumnPicker
from .tabs import Tabs
from .toolbar import Legend, Toolbar


class MethodStage(View[ExplorerState]):
    """Before any fit has succeeded it has the settings alone, with which to ask for another."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler, kind: type[Method]) -> None:
        super().__init__(state, scheduler)
        self.method = self.adopt(kind(state, scheduler))
        picker = self.adopt(ColumnPicker(state, scheduler))
        controls = box(self.method.controls(), "nbo-column")
        settings = box([picker.widget, controls], "nbo-column", "nbo-settings")
        rest = [self._placeholder()] if state.result is None else [self._plot(), self._side()]
        self.widget = box([settings, *rest], "nbo-stage")

    def _placeholder(self) -> Any:
        placeholder = LiveHtml(self.scheduler, "nbo-empty")
        placeholder.show(tag("span", "The plot appears here once there is a result."))
        return placeholder

    def _plot(self) -> Any:
        state, scheduler = self.state, self.scheduler
        self.plot = self.adopt(Scatterplot(state, scheduler))
        layers = [self.adopt(layer) for layer in self.method.layers(self.plot)]
        self.plot.underlay([mark for layer in layers for mark in layer.marks])
        legend, toolbar = (
            self.adopt(Legend(state, scheduler)),
            self.adopt(Toolbar(state, scheduler)),
        )
        return box([legend.widget, self.plot.widget, toolbar.widget], "nbo-column", "nbo-grow")

    def _side(self) -> Any:
        self.tabs = self.adopt(Tabs(self.state, self.scheduler, self.method.panels()))
        footer = self.method.footer()
        under = [self.adopt(footer).widget] if footer else []
        return box([self.tabs.widget, *under], "nbo-column", "nbo-side")
