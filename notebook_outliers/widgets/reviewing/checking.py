"""Fit to the corrected table, so that errors which others hid come out."""

from typing import Any

from ..review_state import ReviewingState
from ..runtime import Rule, Scheduler
from ..state import ExplorerState


class Rechecker(Rule[ExplorerState]):
    """A new correction waits for the user's word. One that is taken back leaves the fit at once."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ReviewingState)
        super().__init__(state, scheduler, self.own)
        self._made: dict[tuple[int, str], Any] = {}
        self._rows: list[int] = []
        self.watch("checks", self._check)
        self.watch("review fitting review_edits", self._compare)

    def _check(self) -> None:
        state, review = self.state, self.state.review
        self._rows = review.corrections()["position"].unique().tolist()
        self._made = review.corrected(self._rows)
        if (table := review.corrected_table()) is not state.source:
            state.source = table
            self.own.arrivals += 1
        self._compare()

    def _compare(self) -> None:
        state, review = self.state, self.state.review
        # A fit that failed or was cancelled has put the table back.
        if state.source is review.table:
            self._made, self._rows = {}, []
        if not self._made.items() <= review.corrected(self._rows).items():
            self._check()
            return
        self.own.is_checked = bool(self._made)
        self.own.is_behind = review.n_corrected > len(self._made)
