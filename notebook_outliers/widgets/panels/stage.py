"""The middle of the explorer for one method: settings, scatterplot and side panel."""

from collections.abc import Callable, Sequence

import ipywidgets
from traitlets import HasTraits

from ..plots.scatterplot import Scatterplot
from ..plots.score_plot import ScorePlot
from ..runtime import LiveHtml, Scheduler, View, box, tag
from ..state import ExplorerState
from .legend import Legend
from .method_view import MethodView
from .toolbar import Toolbar

Builds = Sequence[Callable[[ExplorerState, Scheduler], View[HasTraits]]]


class MethodStage(View[ExplorerState]):
    """Before any fit has succeeded it has the settings alone, with which to ask for another."""

    def __init__(
        self,
        state: ExplorerState,
        scheduler: Scheduler,
        method: Callable[[ExplorerState, Scheduler], MethodView],
        above: Builds,
    ) -> None:
        super().__init__(state, scheduler)
        self.method = self.adopt(method(state, scheduler))
        controls = box(self.method.controls(), "nbo-column")
        parts = [box([*self._built(above), controls], "nbo-column", "nbo-settings")]
        if state.result is None:
            parts.append(self._words("The plot appears here once there is a result.", "nbo-empty"))
        else:
            parts += [self._plot(), self._side()] if state.table.columns else [self._plot()]
        self.widget = box(parts, "nbo-stage")

    def _built(self, builds: Builds) -> list[ipywidgets.Widget]:
        return [self.adopt(build(self.state, self.scheduler)).widget for build in builds]

    def _words(self, text: str, *classes: str) -> ipywidgets.Widget:
        words = LiveHtml(self.scheduler, *classes)
        words.show(tag("span.nbo-faint", text))
        return words

    def _plot(self) -> ipywidgets.Widget:
        self.plot = plot = self.adopt(Scatterplot(self.state, self.scheduler))
        layers = self.method.layers(plot) if self.state.has_fit else []
        plot.underlay([mark for layer in layers for mark in plot.adopt(layer).marks])
        legend, toolbar = self._built([Legend, Toolbar])
        return box([legend, plot.widget, toolbar], "nbo-column", "nbo-grow")

    def _side(self) -> ipywidgets.Widget:
        state = self.state
        parts: list[View[ExplorerState] | None]
        if state.shows_fit_of(state.methods[state.result_method]):
            parts = [self.method.panels(), self.method.footer()]
        else:
            parts = [ScorePlot(state, self.scheduler)]
        return box([self.adopt(part).widget for part in parts if part], "nbo-column", "nbo-side")
