"""Count stability while the user is looking elsewhere."""

from collections.abc import Callable

from ...detectors.stability import Stability
from ...tables import Table
from ..runtime import Rule, Scheduler
from ..state import ExplorerState

# It takes many fits, so on a longer table it waits until the user asks for it.
MAX_CELLS_UNASKED = 500_000
START_DELAY = 0.5


class StabilityCounter(Rule[ExplorerState]):
    """Stability depends on the measured columns alone, so a refit does not count it again."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._idle = self.lane(idle=True)
        self._asked = self.lane(on_progress=state.progress_of(self._give_up))
        self._table: Table | None = None
        self._started = False
        self.watch("result wants_stability", self._consider)

    def _consider(self) -> None:
        state = self.state
        table = state.table if state.result else None
        if table is not self._table:
            self._idle.cancel()
            self._asked.cancel()
            self._table, self._started, state.stability = table, False, None
        if table is None or state.stability is not None:
            return
        if state.wants_stability and not self._asked.computing:
            self._started = True
            self._idle.cancel()
            self._asked.submit(self._work(), self._show, self._fail, self.scheduler.in_gesture)
        elif self.scheduler.live and not self._started and table.matrix.size <= MAX_CELLS_UNASKED:
            self.scheduler.later(START_DELAY, self._count_unasked)

    def _count_unasked(self) -> None:
        if self.state.result and not self._started:
            self._started = True
            # Nobody asked, so a table that it cannot be counted on is no cause for a banner.
            self._idle.submit(self._work(), self._show, lambda error: None)

    def _work(self) -> Callable[[], Stability | None]:
        report, shared = self.state.report, self.state.shared
        return lambda: report.with_stability(shared).stability

    def _show(self, votes: Stability | None) -> None:
        self.state.stability, self.state.wants_stability = votes, False

    def _fail(self, error: Exception) -> None:
        self._give_up()
        self.scheduler.on_error(error)

    def _give_up(self) -> None:
        self._asked.cancel()
        self.state.wants_stability = False
