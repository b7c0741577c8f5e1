"""Fill the stability column while the user is looking elsewhere."""

from collections.abc import Callable
from typing import Any

from ..tables import Table
from .scheduling import Scheduler
from .state import ExplorerState
from .view import View

# It takes many fits, so on a longer table it waits until the user sorts by it.
MAX_CELLS_UNASKED = 500_000
START_DELAY = 0.5


class StabilityCounter(View[ExplorerState]):
    """Stability depends on the measured columns alone, so a refit does not count it again."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._idle = self.lane(idle=True)
        self._asked = self.lane(on_progress=state.progress_of(lambda: self._asked.cancel()))
        self._table: Table | None = None
        self._started = False
        self.watch("table result selected", self._consider)

    def count(self) -> None:
        """Count now, with progress and Cancel."""
        if self.state.stability is None and not self._asked.computing:
            self._started = True
            self._idle.cancel()
            self._asked.submit(self._work(), self._show)

    def _consider(self) -> None:
        state = self.state
        if state.table is not self._table:
            self._idle.cancel()
            self._asked.cancel()
            self._table, self._started = state.table, False
        if self.scheduler.live and not self._started:
            self.scheduler.later(START_DELAY, self._count_unasked)

    def _count_unasked(self) -> None:
        state = self.state
        rows_on_show = state.result and (len(state.result.flagged) or len(state.selected))
        if rows_on_show and not self._started and state.table.matrix.size <= MAX_CELLS_UNASKED:
            self._started = True
            # Nobody asked, so a table that it cannot be counted on is no cause for a banner.
            self._idle.submit(self._work(), self._show, lambda error: None)

    def _work(self) -> Callable[[], Any]:
        report, shared = self.state.result, self.state.shared
        return lambda: report.with_stability(shared).stability

    def _show(self, votes: Any) -> None:
        self.state.stability = votes
