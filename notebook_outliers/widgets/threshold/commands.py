"""The commands that move the genetic search. Each only writes to the state."""

from ...detectors.threshold_graph import Evolution
from ..state import ExplorerState
from .state import ThresholdState


class SearchCommands:
    """What the playback buttons do. An explorer has them as its own methods too."""

    def __init__(self, state: ExplorerState) -> None:
        self._state, self._own = state, state.part(ThresholdState)

    @property
    def evolution(self) -> Evolution | None:
        """The genetic search up to the generation on show, or None if T was found otherwise."""
        self._state.settle()
        return getattr(self._state.report.detector, "evolution_", None)

    def play(self) -> None:
        """Animate the genetic search, from the start if it has ended or not begun."""
        self._own.playing = True

    def pause(self) -> None:
        """Stay on the present generation."""
        self._own.playing = False

    def reset(self) -> None:
        """Pause on the random first population."""
        with self._state.changing():
            self.pause()
            self._state.method, self._own.generation = self._own.name, 0

    def step(self) -> None:
        """Pause, and show the next generation. With no search under way, show the first."""
        self.pause()
        if self._is_under_way():
            self.run(1)
        else:
            self.reset()

    def run(self, n: int | None = None) -> None:
        """Go `n` generations on at once, or to the end of the search."""
        if not self._is_under_way():
            self.reset()
        if (generation := self._own.generation) is not None:
            self._own.generation = None if n is None else generation + n

    def _is_under_way(self) -> bool:
        return self._state.method == self._own.name and self._own.is_evolving
