"""The rules of the threshold method: playing the search, and holding the axes at true scale."""

import math

import numpy as np

from ..._numeric.arrays import Floats
from ...plotting.geometry import Projection
from ..rules.axes import projection_of
from ..runtime import FramePacer, Rule, Scheduler
from ..state import ExplorerState
from .state import ThresholdState

# Faster play skips generations instead of drawing more frames.
_FRAMES_PER_SECOND = 10


class Player(Rule[ExplorerState]):
    """Advances `generation` while `playing`, and never lets it pass the end of the search."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ThresholdState)
        super().__init__(state, scheduler, self.own)
        self._pacer: FramePacer | None = None
        self._was_playing = False
        self._asked: int | None = None
        self._run: tuple[object, ...] = ()
        self.watch("playing method comparing generation", self._drive)
        self.watch("result", self._note_progress)

    def close(self) -> None:
        super().close()
        if self._pacer:
            self._pacer.close()

    def _drive(self) -> None:
        state, own = self.state, self.own
        if own.playing and not self._was_playing and state.has_table:
            if own.generation is None or state.method != own.name:
                own.generation = 0
            state.method, state.comparing = own.name, False
        if state.method != own.name or state.comparing or own.generation is None:
            own.playing = False
        if own.playing and not self.scheduler.live:
            # Nothing could be drawn or clicked between frames, so only the last one counts.
            own.playing, own.generation = False, None
            own.update({"threshold": "auto", "contamination": "auto", "search": "genetic"})
        started, self._was_playing = own.playing and not self._was_playing, own.playing
        if started:
            self._asked = own.generation
            self._pacer = self._pacer or FramePacer(self.scheduler, self._draw_frame)
            self._pacer.play()
        elif self._pacer and not own.playing:
            self._pacer.pause()

    def _draw_frame(self) -> bool:
        # As a gesture, a slow frame is fitted in the background, and Pause is still heard.
        self.scheduler.gesture(self._advance)()
        return self.own.playing

    def _advance(self) -> None:
        own = self.own
        if self.state.fitting or self._pacer is None:
            return
        # A fit that failed or was cancelled has put the generation back.
        if own.generation is None or own.generation != self._asked:
            own.playing = False
            return
        stride = math.ceil(own.speed / _FRAMES_PER_SECOND)
        self._pacer.interval = stride / own.speed
        self._asked = own.generation + stride
        own.generation = self._asked

    def _note_progress(self) -> None:
        state, own = self.state, self.own
        if not state.has_fit or state.result_method != own.name or state.fitting:
            return
        evolution = state.report.detector.evolution_
        reached = 0 if evolution is None else len(evolution.history) - 1
        # Under other settings it is another run.
        run = (state.table, own.settings() | {"generation": None})
        own.furthest, self._run = max(reached, own.furthest if run == self._run else 0), run
        if evolution and (evolution.stop_reason != "generations" or reached >= own.generations):
            own.generation = None


def distance_units(projection: Projection) -> Floats | None:
    """Return how long a unit of distance is on each axis. None if an axis is not measured."""
    if projection.basis is None or projection.space is None:
        return None
    return projection.space.scale @ projection.basis if projection.columns else np.ones(2)


class ScaleKeeper(Rule[ExplorerState]):
    """Holds the axes at true scale while circles are drawn, so that they are round."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ThresholdState)
        super().__init__(state, scheduler, self.own)
        self.watch("result comparing x y show_circles", self._hold)

    @property
    def rank(self) -> int:
        """The scale is that of the axes, so it is set once they have been chosen."""
        return super().rank + 2

    def _hold(self) -> None:
        state = self.state
        on_show = state.shows_fit_of(self.own)
        wanted = on_show and self.own.show_circles
        units = distance_units(projection_of(state.report, state)) if wanted else None
        state.y_per_x = None if units is None else float(units[1] / units[0])
