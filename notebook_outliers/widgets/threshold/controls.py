"""The settings column of the threshold method."""

import math
from collections.abc import Callable
from typing import Any

import ipywidgets
import numpy as np

from ..._numeric.arrays import Floats
from ..panels.fixed_share import FixedShare
from ..runtime import (
    More,
    View,
    auto_slider,
    bind,
    box,
    checkbox,
    choice,
    lean,
    steps,
    typed,
    typed_number,
)
from ..state import ExplorerState
from .evolution import written
from .state import ThresholdState

SEARCHES = {"Exact search": "exact", "Genetic algorithm": "genetic"}
OBJECTIVES = {"Gap after the clusters": "gap", "As published": "paper"}
SELECTIONS = {"Tournament": "tournament", "Roulette wheel": "roulette"}
CODINGS = {"Gray code": "gray", "Plain binary": "binary"}
WEIGHTS = (0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20)
# One wild row would otherwise leave the slider no room for the thresholds that matter.
_MAX_DECADES = 4
_NOTCHES = 150


def main_controls(view: View[ExplorerState]) -> list[ipywidgets.Widget]:
    """Return the controls that are always on show, and the two folded groups."""
    own = view.state.part(ThresholdState)
    return [
        _threshold_slider(view),
        choice(view, "search", "Find T by", SEARCHES, "Both minimise the same fitness"),
        view.adopt(FixedShare(view.state, view.scheduler, own, "the search")).widget,
        box(
            [
                checkbox(
                    view, "show_links", "Links", "Draw the links that hold each cluster together"
                ),
                checkbox(
                    view,
                    "show_circles",
                    "Circles",
                    "Draw a circle of radius T around each row, at true scale",
                ),
            ],
            "nbo-row",
        ),
        More(view, lambda: _fitness_controls(view), "Fitness and clusters").widget,
        More(view, lambda: _genetic_controls(view), "Genetic algorithm").widget,
    ]


def _fitted(view: View[ExplorerState], read: Callable[[Any], Any], otherwise: Any) -> Any:
    """Read from the fitted detector. The controls are also shown before any fit has succeeded."""
    return read(view.state.report.detector) if view.state.has_fit else otherwise


def _threshold_slider(view: View[ExplorerState]) -> ipywidgets.Widget:
    """Return a logarithmic slider, a box to type T into, and the "auto" tick.

    The slider counts notches, because a `FloatLogSlider` rounds the T that it is given to its step
    and sends that back as if the user had chosen it.
    """
    state = view.state.part(ThresholdState)
    slider = lean(
        ipywidgets.IntSlider,
        max=_NOTCHES - 1,
        readout=False,
        description="Distance, T",
        tooltip="Rows within this distance are linked. Further right flags fewer rows",
    )
    auto = lean(ipywidgets.Checkbox, description="auto", tooltip="Search for T", indent=False)

    def threshold() -> float:
        fixed = isinstance(state.threshold, int | float) and math.isfinite(state.threshold)
        return state.threshold if fixed else _fitted(view, lambda fit: fit.threshold_, 1.0)

    def notches() -> Floats:
        return _notches(_fitted(view, lambda fit: fit.links_.lengths, np.zeros(1)))

    def slide(notch: int) -> None:
        state.threshold = float(written(notches()[notch]))

    def take_text(text: str) -> None:
        state.threshold = "auto" if text.strip() == "auto" else typed_number(text, "T")

    def set_auto(is_auto: bool) -> None:
        state.threshold = "auto" if is_auto else threshold()

    def nearest_notch() -> int:
        return int(np.abs(notches() - threshold()).argmin())

    bind(view, slider, "threshold", read=nearest_notch, write=slide, also="result")
    field = typed(view, "threshold result", "T", lambda: written(threshold()), take_text)
    bind(view, auto, "threshold", read=lambda: state.threshold == "auto", write=set_auto)
    return box([slider, field, auto], "nbo-auto-slider", "nbo-threshold")


def _notches(lengths: Floats) -> Floats:
    """Return thresholds from among the shortest of the sorted `lengths` to past the longest."""
    positive = lengths[lengths.searchsorted(0, side="right") :] if lengths[-1] else np.ones(1)
    low = positive[len(positive) // 10] * 0.8
    return np.geomspace(low, min(positive[-1] * 1.2, low * 10**_MAX_DECADES), _NOTCHES)


def _fitness_controls(view: View[ExplorerState]) -> list[ipywidgets.Widget]:
    size = lean(
        ipywidgets.IntSlider,
        min=2,
        max=30,
        description="Smallest cluster",
        tooltip="Smaller groups are outliers",
    )
    return [
        choice(view, "objective", "Fitness", OBJECTIVES, "What makes one T better than another"),
        steps(view, "distance_weight", "Weight of T, a", WEIGHTS, "More flags more rows"),
        steps(view, "outlier_weight", "Weight of outliers, b", WEIGHTS, "More flags fewer rows"),
        auto_slider(
            view,
            "min_cluster_size",
            size,
            lambda: _fitted(view, lambda detector: detector.min_cluster_size_, 2),
            "Grow it with the number of rows",
        ),
        checkbox(view, "scale", "Scale the columns", "Make the units of the columns not matter"),
    ]


def _genetic_controls(view: View[ExplorerState]) -> list[ipywidgets.Widget]:
    rates = tuple(tenths / 10 for tenths in range(11))
    seed = lean(
        ipywidgets.BoundedIntText, max=2**32, description="Seed", tooltip="Picks another run"
    )
    stall = lean(
        ipywidgets.IntText,
        description="Stall limit (0: none)",
        tooltip="Stop after this many generations with no better T",
    )
    state = view.state.part(ThresholdState)

    def set_stall_limit(limit: int) -> None:
        state.stall_limit = limit or None

    def seed_number() -> int:
        return state.random_state if isinstance(state.random_state, int) else 0

    return [
        steps(
            view,
            "population_size",
            "Population",
            (2, 4, 6, 10, 20, 30, 50, 100, 200),
            "Individuals in each generation",
        ),
        choice(view, "coding", "Coding", CODINGS, "How bits are read as a number"),
        choice(view, "parent_selection", "Selection", SELECTIONS, "How parents are picked"),
        steps(
            view,
            "tournament_size",
            "Tournament size",
            (1, 2, 3, 4, 5, 7, 10),
            "Individuals that compete to be one parent",
        ),
        steps(view, "crossover_rate", "Crossover", rates, "The share of pairs that swap bits"),
        steps(
            view,
            "mutation_rate",
            "Mutation",
            (0, 0.01, 0.02, 0.05, "auto", 0.1, 0.2, 0.3, 0.5),
            "The chance that a bit flips. auto: one bit per chromosome",
        ),
        steps(view, "elites", "Elites", (0, 1, 2, 3, 5, 10), "The fittest, which survive as is"),
        steps(
            view,
            "generations",
            "Generation limit",
            (10, 20, 50, 100, 200, 500, 1000),
            "Stop after this many generations",
        ),
        bind(
            view, stall, "stall_limit", read=lambda: state.stall_limit or 0, write=set_stall_limit
        ),
        checkbox(view, "stop_at_optimum", "Stop at the optimum", "Stop on the exact search's T"),
        bind(view, seed, "random_state", read=seed_number),
    ]
