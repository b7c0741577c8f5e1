"""The review of the table on show."""

import traitlets

from ..report import Review
from .runtime import Rule, Scheduler, State
from .state import ExplorerState


class ReviewingState(State):
    """Where the review is kept."""

    kept_in = traitlets.Any(None, help="The `review` that was passed to `explore`.")


class ReviewKeeper(Rule[ExplorerState]):
    """Gives each table a review, and announces its edits, whether by a button or by code."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.watch("opened", self._begin)

    def _begin(self) -> None:
        state, path = self.state, self.state.part(ReviewingState).kept_in
        state.review = Review.open(path, state.source) if path else Review(state.source)
        self.on_stop(state.review.watch(self._count_edit))

    def _count_edit(self) -> None:
        self.state.review_edits += 1
