"""Compute what the open tab needs beyond the fit."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone

from ..._numeric.arrays import Floats
from ...detectors.diagnostics import compare_combinations, criterion_curve, distance_pairs
from ...detectors.mahalanobis import ClusterMahalanobis
from ...detectors.shared_work import SharedWork
from ..runtime import Rule, Scheduler
from ..state import ExplorerState
from .state import ClusterState


class _Diagnosis(NamedTuple):
    """The trait to fill, how, and the detector's parameters that make no difference to it."""

    trait: str
    compute: Callable[[ClusterMahalanobis, Floats, SharedWork], Any]
    ignores: tuple[str, ...]


def _best_of_each(detector: ClusterMahalanobis, X: Floats, shared: SharedWork) -> pd.DataFrame:
    grid = compare_combinations(detector.set_params(n_clusters="auto"), X, shared)
    ranked = grid.sort_values(detector.criterion, kind="stable")
    return ranked.drop_duplicates(["clusterer", "covariance"])


_ABOUT_VERDICTS = ("n_clusters", "group_verdicts", "contamination")
_BY_TAB = {
    "Curve": _Diagnosis("curve", criterion_curve, _ABOUT_VERDICTS),
    "All combinations": _Diagnosis(
        "combinations", _best_of_each, (*_ABOUT_VERDICTS, "clusterer", "covariance")
    ),
    "Robust or classical": _Diagnosis(
        "distance_pairs",
        lambda detector, X, _: distance_pairs(detector, X),
        (*_ABOUT_VERDICTS, "clusterer", "criterion"),
    ),
}


class Diagnoser(Rule[ExplorerState]):
    """Computes in the background, and again only when a parameter that matters has changed."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self._lane = self.lane(on_progress=state.progress_of(self._give_up))
        self._answered: dict[str, tuple[Any, ...]] = {}
        self._asked: tuple[Any, ...] | None = None
        self.watch("result comparing tab k_tab distance_tab diagnosis_stopped", self._ask)

    def _ask(self) -> None:
        state, own = self.state, self.own
        on_show = state.shows_fit_of(own)
        tab = {"Choose k": own.k_tab, "Distances": own.distance_tab}.get(own.tab, "")
        if not on_show or tab not in _BY_TAB:
            self._lane.cancel()
            self._asked = None
            return
        (trait, compute, ignores), report = _BY_TAB[tab], state.report
        parameters = report.detector.get_params(deep=False).items()
        # A fit has its own copy of a plugged-in estimator, which only its repr can match.
        relevant = [repr(value) for name, value in parameters if name not in ignores]
        question = (trait, report.table, _Same(report.seen.matrix), relevant)
        if question == self._asked and (own.diagnosis_stopped or self._lane.computing):
            return
        self._lane.cancel()
        self._asked, own.diagnosis_stopped = question, False
        if self._answered.get(trait) != question:
            self._answered.pop(trait, None)
            own.set_trait(trait, None)
            work = partial(compute, clone(report.detector), report.seen.matrix, state.shared)
            self._lane.submit(work, partial(self._keep, trait, question), self._fail)

    def _keep(self, trait: str, question: tuple[Any, ...], answer: Any) -> None:
        self._answered[trait] = question
        self.own.set_trait(trait, answer)

    def _give_up(self) -> None:
        self._lane.cancel()
        self.own.diagnosis_stopped = True

    def _fail(self, error: Exception) -> None:
        self._give_up()
        self.scheduler.on_error(error)


class _Same:
    """Compares an array by identity."""

    def __init__(self, array: Floats) -> None:
        self.array = array

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.array is self.array
