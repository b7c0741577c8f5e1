"""The widget tasks of the lab on the threshold graph."""

import json
from typing import Any

import numpy as np
import pandas as pd

from ..detectors.threshold_graph import GeneticSearch, ThresholdGraph
from ..messages.wording import count
from ..review import Review
from ..study.contamination import on_circle
from ..widgets.threshold.state import ThresholdState
from .feedback import Mistake
from .widget_task import ExplorerTask

# Beyond these a check, or the marking of a class, would take long.
_LARGEST_SEARCH = {"population_size": 200, "generations": 1000}
_GENERATIONS_TO_BE_STUCK = 100


class Rings(ExplorerTask):
    name = "rings"
    hints = (
        "T must be longer than the steps along a ring, and shorter than the gap between the rings.",
        "Two of the strays are linked to each other, at any T that holds the rings together.",
        "Open 'Fitness and clusters', and raise Smallest cluster to 3. Then lower T.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        unit = rng.uniform(10, 60)
        rings = [
            on_circle(radius, np.arange(n) * 2 * np.pi / n) + rng.uniform(-0.03, 0.03, (n, 2))
            for radius, n in ((1.0, 90), (0.5, 45))
        ]
        strays = on_circle(rng.uniform(1.5, 1.8, 5), rng.uniform(0, 6) + 1.2 * np.arange(5))
        rows = np.vstack([*rings, strays, strays[0] + 0.03]) * unit
        self._is_stray = np.arange(len(rows)) >= 135
        self.data = pd.DataFrame(rows.round(2), columns=["east_m", "north_m"])
        self.opening = {"threshold": round(unit), "min_cluster_size": 2, "scale": False}
        self.detector = self._detector(self.opening)

    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        return evidence, _work(self.data, evidence)

    def evidence_in(self, widget: Any) -> Any:
        detector = self.own_explorer(widget, "threshold").report.detector
        return {
            "threshold": detector.threshold_,
            "min_cluster_size": detector.min_cluster_size_,
            "scale": detector.scale,
        }

    def judge(self, evidence: Any) -> str:
        detector = self._detector(evidence).fit(self.data)
        lost = int(detector.is_outlier_[~self._is_stray].sum())
        if lost >= 45 and detector.min_cluster_size_ > 45:
            raise Mistake("Smallest cluster is so large that a whole ring counts as outliers.")
        n_pieces = len(set(detector.cluster_labels_[~self._is_stray]))
        if lost or n_pieces > 2:
            raise Mistake("T is too small: it breaks a ring into pieces.")
        if n_pieces == 1:
            raise Mistake("T is too large: a link crosses from one ring to the other.")
        if missed := int((~detector.is_outlier_[self._is_stray]).sum()):
            raise Mistake(
                f"The rings are right, but you miss {count(missed, 'stray')}. Look at what they "
                "are linked to. Can any T mend that?"
            )
        return "Two rings and six strays. Links can follow a shape that no ellipse describes."

    def _detector(self, settings: dict[str, Any]) -> ThresholdGraph:
        return ThresholdGraph(**{name: settings[name] for name in self.opening})


class Cliff(ExplorerTask):
    name = "cliff"
    hints = (
        "Write the best T in binary. Then write the next power of two. How many bits differ?",
        "Open 'Genetic algorithm', and set Coding to Plain binary. Not every run gets stuck.",
        "Step through the Seed until the finished search shows a power of two as T.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        # The first row needs a link just under a power of two, and the last is not worth one.
        self._cliff = 2 ** int(rng.integers(11, 14))
        steps = [0, rng.uniform(0.975, 0.99), *rng.uniform(0.6, 0.95, 17), 4]
        path = np.cumsum(on_circle(np.array(steps), rng.uniform(0, 1.5, 20)), axis=0)
        self.data = pd.DataFrame((path * self._cliff).round(), columns=["east_m", "north_m"])
        self.detector = ThresholdGraph.paper()
        self.opening = self._settings(self.detector)

    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        search = dict(evidence)
        # A check during Play saved the generation on show as the limit.
        if search["generations"] < _GENERATIONS_TO_BE_STUCK:
            search["generations"] = self.opening["generations"]
        seed = search.pop("random_state")
        own = {"search": {"name": "GeneticSearch", "parameters": search}, "random_state": seed}
        return evidence, _work(self.data, self.detector.get_params(deep=False) | own)

    def evidence_in(self, widget: Any) -> Any:
        """The whole search counts, whichever of its generations is on show."""
        method = self.own_explorer(widget, "threshold").state.part(ThresholdState)
        if not method.is_evolving:
            raise Mistake("Let the genetic algorithm find T: tick auto, and pick it in Find T by.")
        detector = method.detector(method.settings() | {"generation": None})
        published = ThresholdGraph.paper().get_params(deep=False)
        for name in published.keys() - {"search", "random_state"}:
            if getattr(detector, name) != published[name]:
                raise Mistake(
                    f"Change only the genetic algorithm. Set {name} to {published[name]}."
                )
        return self._settings(detector)

    def judge(self, evidence: Any) -> str:
        yours = self._detector(evidence).fit(self.data)
        best = yours.objective_.optimum
        if evidence["coding"] != "binary":
            raise Mistake(
                "This run uses Gray code, which has no cliffs. Set Coding to Plain binary."
            )
        bred = len(yours.evolution_.history) - 1 if yours.evolution_ else 0
        if bred < _GENERATIONS_TO_BE_STUCK:
            raise Mistake(
                f"After {count(bred, 'generation')} it is not stuck yet. Allow "
                f"{_GENERATIONS_TO_BE_STUCK} or more, under Genetic algorithm."
            )
        if yours.threshold_ == best:
            raise Mistake(f"By its end this run finds the best T, {best:.0f}. Try another Seed.")
        if yours.threshold_ != self._cliff:
            raise Mistake(
                f"This run ends on {yours.threshold_:.0f}, which is not the power of two above "
                f"{best:.0f}. Try another Seed, with the other settings as they were."
            )
        if self._detector(evidence | {"coding": "gray"}).fit(self.data).threshold_ != best:
            raise Mistake("Gray code fails too with these settings, so the coding is not to blame.")
        flips = (int(best) ^ self._cliff).bit_count()
        return (
            f"Stuck on {self._cliff}, which is {flips} flips from {best:.0f}. Gray code gets there."
        )

    @staticmethod
    def _settings(detector: Any) -> dict[str, Any]:
        return detector.search.get_params() | {"random_state": detector.random_state}

    @staticmethod
    def _detector(settings: dict[str, Any]) -> ThresholdGraph:
        search = dict(settings)
        for name, most in _LARGEST_SEARCH.items():
            if search[name] > most:
                raise Mistake(f"Keep {name} at {most} or less.")
        seed = int(search.pop("random_state"))
        return ThresholdGraph.paper(search=GeneticSearch(**search), random_state=seed)


def _work(data: pd.DataFrame, settings: dict[str, Any]) -> Any:
    review = Review(data)
    review.remember({"detector": {"name": "ThresholdGraph", "parameters": settings}})
    return json.loads(review.to_bytes())
