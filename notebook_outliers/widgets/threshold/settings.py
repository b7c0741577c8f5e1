"""The explorer's traits for ThresholdGraph, and the commands that move its genetic search."""

from typing import Any

import traitlets
from traitlets import Bool, Enum, Float, HasTraits, Int, Unicode

from ...detectors.threshold_graph import Evolution


class ThresholdSettings(HasTraits):
    """The parameters of `ThresholdGraph` and `GeneticSearch`, and the generation on show.

    A generation is shown by fitting with that many generations. The search is seeded, so the report
    at every moment of the animation is one that a plain `fit` gives.
    """

    threshold = traitlets.Any("auto").tag(method="threshold", per_table=True)
    min_cluster_size = traitlets.Any("auto").tag(method="threshold")
    scale = Bool(True).tag(method="threshold")
    objective = Unicode("gap").tag(method="threshold")
    distance_weight = traitlets.Any(1.0).tag(method="threshold")
    outlier_weight = traitlets.Any(1.0).tag(method="threshold")
    search = Enum(["exact", "genetic"], "exact").tag(method="threshold")
    random_state = traitlets.Any(0).tag(method="threshold")

    population_size = traitlets.Any(50).tag(method="threshold", search_parameter="population_size")
    generations = traitlets.Any(500).tag(method="threshold", search_parameter="generations")
    parent_selection = Unicode("tournament").tag(method="threshold", search_parameter="selection")
    tournament_size = traitlets.Any(3).tag(method="threshold", search_parameter="tournament_size")
    crossover_rate = traitlets.Any(0.9).tag(method="threshold", search_parameter="crossover_rate")
    mutation_rate = traitlets.Any("auto").tag(method="threshold", search_parameter="mutation_rate")
    elites = traitlets.Any(1).tag(method="threshold", search_parameter="elites")
    coding = Unicode("gray").tag(method="threshold", search_parameter="coding")
    stall_limit = traitlets.Any(100).tag(method="threshold", search_parameter="stall_limit")
    stop_at_optimum = Bool(False).tag(method="threshold", search_parameter="stop_at_optimum")
    generation = Int(
        None, min=0, allow_none=True, help="The generation on show. None: the finished search."
    ).tag(method="threshold", per_table=True)

    playing = Bool(False, help="Whether the generations are advancing by themselves.")
    speed = Float(10, min=0.1, help="Generations per second.")
    show_links = Bool(True)
    show_circles = Bool(False)

    @property
    def evolution(self: Any) -> Evolution | None:
        """The genetic search up to the generation on show, or None if T was found otherwise."""
        return getattr(self.report.detector, "evolution_", None)

    def play(self: Any) -> None:
        """Animate the genetic search, from the start if it has ended or not begun."""
        self.comparing = False
        if self.generation is None or self.method != "threshold":
            self.reset()
        self.playing = True

    def pause(self) -> None:
        """Stay on the present generation."""
        self.playing = False

    def reset(self: Any) -> None:
        """Pause on the random first population."""
        self.pause()
        with self.hold_trait_notifications():
            self.method, self.generation = "threshold", 0

    def step(self) -> None:
        """Pause, and show the next generation. With no search under way, show the first."""
        self.pause()
        if self.evolution is None:
            self.reset()
        else:
            self.run(1)

    def run(self, n: int | None = None) -> None:
        """Go `n` generations on at once, or to the end of the search."""
        if self.evolution is None:
            self.reset()
        if self.generation is not None:
            self.generation = None if n is None else self.generation + n
        if self.generation is not None and self._search_has_ended():
            self.generation = None

    def _search_has_ended(self) -> bool:
        evolution = self.evolution
        cut_short = evolution is not None and evolution.stop_reason == "generations"
        return not (cut_short and self.generation < self.generations)
