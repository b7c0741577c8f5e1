"""The runs of the simulation study so far, and the rule that makes more."""

from collections import defaultdict
from functools import partial

import pandas as pd
from traitlets import Bool, Enum, Int

from ...study import StudyResult, published_table, run_once
from ..runtime import Rule, Scheduler, Updates
from .standalone import StandaloneState

SITUATIONS = {1: "Three bars", 2: "Bars and a clump", 3: "A cross", 4: "Cross and a clump"}


class SimulationState(StandaloneState):
    """Each situation and seed keeps its runs while another is on show."""

    situation = Enum(list(SITUATIONS), 1)
    n_runs = Int(100, min=1, max=1000)
    random_state = Int(0, min=0)
    running = Bool(False)
    n_done = Int(0, read_only=True)

    def __init__(self, updates: Updates) -> None:
        super().__init__(updates)
        self._runs: dict[tuple[int, int], list[pd.DataFrame]] = defaultdict(list)

    @property
    def runs(self) -> list[pd.DataFrame]:
        return self._runs[self.situation, self.random_state]

    @property
    def result(self) -> StudyResult:
        if not self.runs:
            raise ValueError("No run has been made yet. Press Start, or call run(10).")
        return StudyResult(pd.concat(self.runs, ignore_index=True))

    def table(self) -> pd.DataFrame:
        """Return the share of runs that chose each k. It is all zeros before the first run."""
        if not self.runs:
            return published_table(self.situation) * 0
        return self.result.table(self.situation)

    def next_run(self) -> "partial[pd.DataFrame]":
        """Return the work of the next run, which touches no state."""
        return partial(run_once, self.situation, len(self.runs), self.random_state)

    def record(self, run: pd.DataFrame) -> None:
        """Add a finished run."""
        self.runs.append(run)
        self.update({"n_done": len(self.runs)})

    def reset(self) -> None:
        """Stop, and forget the runs of this situation."""
        self.runs.clear()
        self.update({"running": False, "n_done": 0})


class Running(Rule[SimulationState]):
    """Makes one run after another while `running`, until there are `n_runs`."""

    def __init__(self, state: SimulationState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._lane = self.lane(idle=True)
        self.watch("situation n_runs random_state running n_done", self._carry_on)
        with state.changing():
            self._carry_on()

    def _carry_on(self) -> None:
        state = self.state
        self._lane.cancel()
        state.update({"n_done": len(state.runs)})
        if state.n_done >= state.n_runs:
            state.running = False
        elif state.running:
            self._lane.submit(state.next_run(), state.record, self._fail)

    def _fail(self, error: Exception) -> None:
        self.state.running = False
        self.scheduler.on_error(error)
