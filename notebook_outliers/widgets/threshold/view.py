"""The controls, tabs and marks of ThresholdGraph."""

import ipywidgets

from ..panels.method_view import MethodView
from ..panels.tabs import Tab, Tabs
from ..plots.scatterplot import Layer, Scatterplot
from ..plots.score_plot import ScorePlot
from ..runtime import Scheduler, View
from ..state import ExplorerState
from .controls import main_controls
from .distances import DistanceMatrix
from .evolution import EvolutionPanel
from .layers import Circles, TreeLinks
from .playback import Playback
from .state import ThresholdState


class ThresholdView(MethodView):
    """T and its search as controls, over a bar that plays the generations."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ThresholdState)
        super().__init__(state, scheduler, self.own)

    def controls(self) -> list[ipywidgets.Widget]:
        return main_controls(self)

    def panels(self) -> Tabs:
        tabs = [
            Tab("Search", "Watch the search for T", EvolutionPanel),
            Tab("Scores", "See how odd each row is", ScorePlot),
            Tab("Distances", "Read the distance between each pair of rows", DistanceMatrix),
        ]
        return Tabs(self.state, self.scheduler, self.own, "tab", tabs)

    def footer(self) -> View[ExplorerState]:
        return Playback(self.state, self.scheduler)

    def layers(self, plot: Scatterplot) -> list[Layer]:
        return [Circles(plot), TreeLinks(plot)] if self.state.shows_fit_of(self.own) else []
