"""Keep the selected finding one of the result on show."""

import numpy as np

from ..runtime import Rule, Scheduler
from ..state import ExplorerState


class FindingKeeper(Rule[ExplorerState]):
    """After a refit the same finding stays selected. If it has gone, only its rows do."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.watch("result", self._find_again)

    @property
    def rank(self) -> int:
        """No other rule may see a finding of the last result beside the new one."""
        return super().rank - 1

    def _find_again(self) -> None:
        old, report = self.state.finding, self.state.result
        if old is None or report is None:
            return
        rivals = report.findings_of(old.positions[0]) if len(old.positions) else report.found.listed
        alike = (
            new
            for new in rivals
            if (new.kind, new.columns) == (old.kind, old.columns)
            and np.array_equal(new.positions, old.positions)
        )
        self.state.finding = next(alike, None)
