"""The paper's simulation study, a run at a time."""

from collections import defaultdict
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from traitlets import Bool, Enum, Int

from ...messages.wording import count
from ...study import StudyResult, published_table, run_once
from .pictures import simulation_figure
from .simulation_screen import SITUATIONS, SimulationScreen
from .standalone import Standalone


class SimulationLab(Standalone):
    """Run the study of Santos-Pereira and Pires live, beside their published table.

    Each run draws a data set and lets AIC choose k for each clusterer and estimator. However often
    it is stopped and resumed, the runs are those of `run_study` with the same `random_state`.

    Attributes
    ----------
    situation : {1, 2, 3, 4}
        Each situation keeps its runs while another is on show.
    n_runs : int
        The number of runs at which `start()` stops. The paper made 100.
    random_state : int
    running : bool
    n_done : int
        The runs made so far of this situation.

    Examples
    --------
    >>> study = SimulationLab(situation=2)
    >>> study.run(10)
    >>> study.table()
    """

    situation = Enum(list(SITUATIONS), 1)
    n_runs = Int(100, min=1, max=1000)
    random_state = Int(0, min=0)
    running = Bool(False)
    n_done = Int(0, read_only=True)

    def __init__(self, situation: int = 1, **settings: Any) -> None:
        self._runs: dict[tuple[int, int], list[pd.DataFrame]] = defaultdict(list)
        super().__init__(situation=situation, **settings)
        self._lane = self.scheduler.lane(idle=True)
        self.observe(self._carry_on, ["situation", "n_runs", "random_state", "running"])
        self.build(SimulationScreen)
        self._carry_on()

    @property
    def result(self) -> StudyResult:
        """The runs so far of this situation."""
        if not self._made:
            raise ValueError("No run has been made yet. Press Start, or call run(10).")
        return StudyResult(pd.concat(self._made, ignore_index=True))

    def table(self) -> pd.DataFrame:
        """Return the share of runs that chose each k. It is all zeros before the first run."""
        if not self._made:
            return published_table(self.situation) * 0
        return self.result.table(self.situation)

    def start(self) -> None:
        """Make runs in the background until there are `n_runs`, going on from the last."""
        self.running = True

    def stop(self) -> None:
        """Stop, and keep the runs that are finished."""
        self.running = False

    def run(self, n: int = 1) -> None:
        """Make `n` more runs, and wait for them."""
        self.stop()
        for _ in range(n):
            self._record(run_once(self.situation, self.n_done, self.random_state))

    def reset(self) -> None:
        """Stop, and forget the runs of this situation."""
        self.stop()
        self._made.clear()
        self._carry_on()

    def figure(self) -> Figure:
        """Return the bars as a matplotlib figure."""
        return simulation_figure(self)

    def __repr__(self) -> str:
        heading = f"SimulationLab: situation {self.situation}, {count(self.n_done, 'run')}"
        if not self._made:
            return heading
        return f"{heading}. Mixture with classical chose k = {self.usual_k} most often"

    @property
    def usual_k(self) -> int:
        """The commonest choice of the combination that the paper recommends."""
        return int(self.table().loc["gmm", "classical"].idxmax())

    @property
    def _made(self) -> list[pd.DataFrame]:
        return self._runs[self.situation, self.random_state]

    def _record(self, run: pd.DataFrame) -> None:
        self._made.append(run)
        self.set_trait("n_done", len(self._made))

    def _carry_on(self, _: object = None) -> None:
        self._lane.cancel()
        self.set_trait("n_done", len(self._made))
        if self.n_done >= self.n_runs:
            self.stop()
        elif self.running and self.scheduler.live:
            work = partial(run_once, self.situation, self.n_done, self.random_state)
            self._lane.submit(work, self._deliver, self._fail)
        elif self.running:
            self.run(self.n_runs - self.n_done)

    def _deliver(self, run: pd.DataFrame) -> None:
        self._record(run)
        self._carry_on()

    def _fail(self, error: Exception) -> None:
        self.stop()
        self.scheduler.on_error(error)
