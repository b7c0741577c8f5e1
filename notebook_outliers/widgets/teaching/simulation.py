"""The paper's simulation study, a run at a time."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ...messages.wording import count
from ...study import StudyResult
from .pictures import simulation_figure
from .simulation_screen import SimulationScreen
from .simulation_state import Running, SimulationState
from .standalone import Standalone


class SimulationLab(Standalone[SimulationState]):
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

    def __init__(self, situation: int = 1, **settings: Any) -> None:
        settings = {"situation": situation, **settings}
        super().__init__(SimulationState, [Running], SimulationScreen, settings)

    @property
    def result(self) -> StudyResult:
        """The runs so far of this situation."""
        return self.state.result

    @property
    def usual_k(self) -> int:
        """The commonest choice of the combination that the paper recommends."""
        return int(self.table().loc["gmm", "classical"].idxmax())

    def table(self) -> pd.DataFrame:
        """Return the share of runs that chose each k. It is all zeros before the first run."""
        return self.state.table()

    def start(self) -> None:
        """Make runs in the background until there are `n_runs`, going on from the last."""
        self.state.running = True

    def stop(self) -> None:
        """Stop, and keep the runs that are finished."""
        self.state.running = False

    def run(self, n: int = 1) -> None:
        """Make `n` more runs, and wait for them."""
        self.stop()
        for _ in range(n):
            self.state.record(self.state.next_run()())

    def reset(self) -> None:
        """Stop, and forget the runs of this situation."""
        self.state.reset()

    def figure(self) -> Figure:
        """Return the bars as a matplotlib figure."""
        return simulation_figure(self.state)

    def __repr__(self) -> str:
        state = self.state
        heading = f"SimulationLab: situation {state.situation}, {count(state.n_done, 'run')}"
        if not state.n_done:
            return heading
        return f"{heading}. Mixture with classical chose k = {self.usual_k} most often"
