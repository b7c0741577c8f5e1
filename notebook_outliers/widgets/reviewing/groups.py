"""Verdicts on groups: the detector takes them by number, and the review holds them by row."""

import numpy as np

from ..._numeric.arrays import Ints
from ...review.settings import judged_groups
from ..clusters.state import ClusterState
from ..review_state import ReviewingState
from ..runtime import Rule, Scheduler
from ..state import ExplorerState


class VerdictKeeper(Rule[ExplorerState]):
    """Records each verdict, and gives a restored one to whichever group has its rows now."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own, self._clusters = state.part(ReviewingState), state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self._arrivals = 0
        self._recorded: dict[int, bool] = {}
        self.watch("result arrivals fitting", self._reconcile)

    @property
    def rank(self) -> int:
        """It needs the groups of the fit, and so comes after that."""
        return super().rank + 2

    def _reconcile(self) -> None:
        state = self.state
        if state.fitting or state.result is None or state.result_method != self._clusters.name:
            return
        if (groups := state.result.result.groups) is None:
            return
        verdicts = dict(self._clusters.group_verdicts or {})
        if self._arrivals != self.own.arrivals:
            self._arrivals, self._recorded = self.own.arrivals, self._from_rows(groups.labels)
            if (wanted := self._recorded | verdicts) != verdicts:
                self._clusters.group_verdicts = wanted
                return
        if verdicts != self._recorded:
            self._recorded = verdicts
            state.review.remember({}, judged_groups(state.result))

    def _from_rows(self, labels: Ints) -> dict[int, bool]:
        verdicts: dict[int, bool] = {}
        for verdict in ("keep", "flag"):
            if len(rows := self.state.review.in_groups(verdict)):
                sizes = np.bincount(labels + 1)
                held = np.bincount(labels[rows] + 1, minlength=len(sizes))
                numbers = np.flatnonzero(2 * held[1:] > sizes[1:]).tolist()
                verdicts |= dict.fromkeys(numbers, verdict == "flag")
        return verdicts
