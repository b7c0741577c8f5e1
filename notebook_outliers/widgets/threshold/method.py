"""ThresholdGraph as a method of the explorer."""

from typing import Any

import ipywidgets
from sklearn.base import clone

from ...detectors.threshold_graph import GeneticSearch, ThresholdGraph
from ..method import Method, Panel, Settings
from ..plots.scatterplot import Layer, Scatterplot
from ..plots.score_plot import ScorePlot
from ..view import View
from .controls import main_controls
from .distances import DistanceMatrix
from .evolution import EvolutionPanel
from .layers import Circles, TreeLinks
from .playback import Playback
from .settings import ThresholdSettings

_SEARCH_PARAMETERS = {
    name: trait.metadata["search_parameter"]
    for name, trait in ThresholdSettings.class_traits(search_parameter=bool).items()
}


class ThresholdMethod(Method):
    """Link rows within a distance T, and flag those that are left alone."""

    name = "threshold"
    label = "Threshold"
    tooltip = "Link nearby rows, and flag those left alone"
    detector_class = ThresholdGraph

    @classmethod
    def detector(cls, template: Any, settings: Settings) -> Any:
        own = dict(settings)
        search = GeneticSearch(**{to: own.pop(name) for name, to in _SEARCH_PARAMETERS.items()})
        search.check()
        if (generation := own.pop("generation")) is not None:
            search.generations = min(search.generations, generation)
            own["search"] = "genetic"
        if own["search"] == "genetic":
            own["search"] = search
        if own["threshold"] != "auto" or generation is not None:
            own["contamination"] = "auto"
        return clone(template).set_params(**own)

    @classmethod
    def settings_of(cls, detector: Any, names: list[str]) -> Settings:
        custom = isinstance(detector.search, GeneticSearch)
        search = detector.search if custom else GeneticSearch()
        known = detector.get_params(deep=False) | {
            **{name: getattr(search, parameter) for name, parameter in _SEARCH_PARAMETERS.items()},
            "search": "genetic" if custom else detector.search,
            "generation": None,
        }
        return {name: known[name] for name in names}

    @classmethod
    def revised(cls, settings: Settings, changed: set[str]) -> Settings:
        if "generation" in changed and settings["generation"] is not None:
            return settings | {"threshold": "auto", "search": "genetic"}
        if "threshold" in changed:
            return settings | {"generation": None}
        if "search" in changed:
            return settings | {"threshold": "auto", "generation": None}
        # In another space the same T is another distance.
        if changed & {"columns", "scale"}:
            return settings | {"threshold": "auto"}
        return settings

    def controls(self) -> list[ipywidgets.Widget]:
        return main_controls(self)

    def panels(self) -> list[Panel]:
        return [
            Panel("Search", "Watch the search for T", EvolutionPanel),
            Panel("Scores", "See how odd each row is", ScorePlot),
            Panel("Distances", "Read the distance between each pair of rows", DistanceMatrix),
        ]

    def footer(self) -> View[Any]:
        return Playback(self.state, self.scheduler)

    def layers(self, plot: Scatterplot) -> list[Layer]:
        return [Circles(plot), TreeLinks(plot)]
