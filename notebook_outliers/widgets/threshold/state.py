"""The explorer's traits for ThresholdGraph and its genetic search."""

from typing import Any

import traitlets
from sklearn.base import clone
from traitlets import Bool, Enum, Float, Int, Unicode

from ...detectors.threshold_graph import GeneticSearch, ThresholdGraph
from ..method_state import MethodState, Settings


class ThresholdState(MethodState):
    """Link rows within a distance T, and flag those that are left alone.

    A generation is shown by fitting with that many generations. The search is seeded, so the report
    at every moment of the animation is one that a plain `fit` gives.
    """

    name = "threshold"
    label = "Threshold"
    tooltip = "Link nearby rows, and flag those left alone"
    detector_class = ThresholdGraph

    threshold = traitlets.Any("auto").tag(setting=True, per_table=True)
    min_cluster_size = traitlets.Any("auto").tag(setting=True)
    contamination = traitlets.Any("auto").tag(setting=True)
    scale = Bool(True).tag(setting=True)
    objective = Unicode("gap").tag(setting=True)
    distance_weight = traitlets.Any(1.0).tag(setting=True)
    outlier_weight = traitlets.Any(1.0).tag(setting=True)
    search = Enum(["exact", "genetic"], "exact").tag(setting=True)
    random_state = traitlets.Any(0).tag(setting=True)

    population_size = traitlets.Any(50).tag(setting=True, search_parameter="population_size")
    generations = traitlets.Any(500).tag(setting=True, search_parameter="generations")
    parent_selection = Unicode("tournament").tag(setting=True, search_parameter="selection")
    tournament_size = traitlets.Any(3).tag(setting=True, search_parameter="tournament_size")
    crossover_rate = traitlets.Any(0.9).tag(setting=True, search_parameter="crossover_rate")
    mutation_rate = traitlets.Any("auto").tag(setting=True, search_parameter="mutation_rate")
    elites = traitlets.Any(1).tag(setting=True, search_parameter="elites")
    coding = Unicode("gray").tag(setting=True, search_parameter="coding")
    stall_limit = traitlets.Any(100).tag(setting=True, search_parameter="stall_limit")
    stop_at_optimum = Bool(False).tag(setting=True, search_parameter="stop_at_optimum")
    generation = Int(
        None, min=0, allow_none=True, help="The generation on show. None: the finished search."
    ).tag(setting=True, per_table=True)

    playing = Bool(False, help="Whether the generations are advancing by themselves.")
    speed = Float(10, min=0.1, help="Generations per second.")
    show_links = Bool(True)
    show_circles = Bool(False)
    tab = Enum(["Search", "Scores", "Distances"], "Search")
    furthest = Int(0, help="The last generation that this run has reached.").tag(per_table=True)

    @property
    def is_evolving(self) -> bool:
        """Whether the genetic search is what finds T."""
        return self.search == "genetic" and self.threshold == self.contamination == "auto"

    def take(self, detector: Any) -> None:
        self.template = detector
        custom = isinstance(detector.search, GeneticSearch)
        search = detector.search if custom else GeneticSearch()
        known = detector.get_params(deep=False) | {
            **{name: getattr(search, to) for name, to in self._search_parameters().items()},
            "search": "genetic" if custom else detector.search,
            "generation": None,
        }
        self.update({name: known[name] for name in self.settings()})

    def detector(self, settings: Settings) -> Any:
        own = dict(settings)
        search = GeneticSearch(**{to: own.pop(n) for n, to in self._search_parameters().items()})
        search.check()
        if (generation := own.pop("generation")) is not None:
            search.generations = min(search.generations, generation)
            own["search"] = "genetic"
        if own["search"] == "genetic":
            own["search"] = search
        return clone(self.template).set_params(**own)

    def revisions(self, changed: set[str]) -> Settings:
        """T comes from one place, so choosing one of them turns the others off."""
        searched = {"threshold": "auto", "contamination": "auto"}
        if "generation" in changed and self.generation is not None:
            return searched | {"search": "genetic"}
        if "threshold" in changed:
            return {"generation": None, "contamination": "auto"}
        if "contamination" in changed:
            return {"generation": None, "threshold": "auto"}
        if "search" in changed:
            return searched | {"generation": None}
        # In another space the same T is another distance.
        return {"threshold": "auto"} if changed & {"columns", "scale"} else {}

    def _search_parameters(self) -> dict[str, str]:
        traits = self.traits(search_parameter=bool)
        return {name: trait.metadata["search_parameter"] for name, trait in traits.items()}
