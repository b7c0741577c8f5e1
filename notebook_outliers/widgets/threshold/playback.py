"""Play, Pause, Step, Reset, the speed, and the scrubber over past generations."""

import math
from typing import Any

import ipywidgets

from ..controls import bind, choice
from ..markup import LiveHtml, box, button, tag
from ..pacing import FramePacer
from ..scheduling import Scheduler
from ..view import View

SPEEDS = {f"{speed} per s": float(speed) for speed in (1, 2, 5, 10, 30, 100, 500)}
# Faster play skips generations instead of drawing more frames.
_FRAMES_PER_SECOND = 10


class Playback(View[Any]):
    """Owns the pacer, so the animation ends when the method leaves the screen."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._pacer = FramePacer(scheduler, self._advance)
        self._run: dict[str, Any] = {}
        self._furthest = 0
        commands = {name: getattr(state, name) for name in ("play", "pause", "step", "reset")}
        self._buttons = LiveHtml(scheduler, actions={"command": lambda name: commands[name]()})
        speed = choice(self, "speed", "", SPEEDS, "Generations per second")
        self._scrubber = ipywidgets.IntSlider(
            max=1, description="Generation", tooltip="Go back over past generations"
        )
        # The range grows before the value is sent and shrinks after it. Given both at once, the
        # browser may hold the value to the old range, and send that back as a gesture.
        self.follow("result", self._widen_scrubber)
        bind(self, self._scrubber, "result", read=self._generation_on_show, write=self._scrub)
        self.follow("result", self._trim_scrubber)
        self.widget = box(
            [box([self._buttons, speed], "nbo-row"), self._scrubber], "nbo-column", "nbo-playback"
        )
        self.on_stop(state.pause)
        self.on_stop(self._pacer.pause)
        self.watch("playing", self._follow_pacer, self._pacer)
        self.follow("playing result", self._draw_buttons)
        self.follow("playing", self._drive_pacer)

    def close(self) -> None:
        super().close()
        self._pacer.close()

    def _drive_pacer(self) -> None:
        if not self.state.playing:
            self._pacer.pause()
            return
        if self.state.generation is None:
            self.state.generation = 0
        self._pacer.play()

    def _follow_pacer(self) -> None:
        self.state.playing = self._pacer.playing

    def _advance(self) -> bool:
        state = self.state
        before, stride = state.generation, math.ceil(state.speed / _FRAMES_PER_SECOND)
        self._pacer.interval = stride / state.speed
        # Moving T by hand ends the search, and a failed fit leaves the generation as it was.
        if before is not None:
            state.run(stride)
        return state.generation not in (None, before)

    def _generation_on_show(self) -> int:
        evolution = self.state.result.detector.evolution_
        if evolution is None:
            return 0
        # While a scrub is being fitted, the result still shows an earlier position.
        wanted = self.state.generation
        return len(evolution.history) - 1 if wanted is None else wanted

    def _widen_scrubber(self) -> None:
        self._scrubber.max = max(self._scrubber.max, self._generation_on_show())

    def _trim_scrubber(self) -> None:
        """Reach as far as this run has been. Under other settings it is another run."""
        generation = self._generation_on_show()
        run = self.state.trait_values(method="threshold")
        run |= {"generation": None, "table": self.state.table}
        self._furthest = max(generation, self._furthest if run == self._run else 0)
        self._run = run
        self._scrubber.max = max(self._furthest, 1)
        self._scrubber.disabled = self._furthest == 0

    def _scrub(self, generation: int) -> None:
        self.state.pause()
        self.state.generation = generation

    def _draw_buttons(self) -> None:
        state = self.state
        ended = state.result.detector.evolution_ is not None and state.generation is None
        toggle = ("Pause", "Stay on this generation") if state.playing else ("Play", "Evolve T")
        commands = [toggle, ("Step", "Breed one generation"), ("Reset", "Go back to generation 0")]
        buttons = [
            button(
                [tag(f"span.nbo-{label.lower()}-icon") if place == 0 else None, label],
                "command",
                label.lower(),
                tooltip=tooltip,
                disabled=ended and label == "Step",
                data_key=place,
            )
            for place, (label, tooltip) in enumerate(commands)
        ]
        self._buttons.show(tag("div.nbo-segments", buttons))
