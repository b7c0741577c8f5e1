"""Play, Pause, Step, Reset, the speed, and the scrubber over past generations."""

import ipywidgets

from ..runtime import LiveHtml, Scheduler, View, bind, box, button, choice, lean, tag
from ..state import ExplorerState
from .commands import SearchCommands
from .state import ThresholdState

SPEEDS = {f"{speed} per s": float(speed) for speed in (1, 2, 5, 10, 30, 100, 500)}


class Playback(View[ExplorerState]):
    """The scrubber reaches as far as this run has been, and no further."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ThresholdState)
        super().__init__(state, scheduler, self.own)
        search = SearchCommands(state)
        commands = {"play": search.play, "pause": search.pause}
        commands |= {"step": search.step, "reset": search.reset}
        self._buttons = LiveHtml(scheduler, actions={"command": lambda name: commands[name]()})
        speed = choice(self, "speed", "", SPEEDS, "Generations per second")
        self._scrubber = lean(
            ipywidgets.IntSlider,
            max=1,
            description="Generation",
            tooltip="Go back over past generations",
        )
        # The range grows before the value is sent and shrinks after it. Given both at once, the
        # browser may hold the value to the old range, and send that back as a gesture.
        bind(
            self,
            self._scrubber,
            "result",
            read=self._generation_on_show,
            write=self._scrub,
            prepare=self._widen_scrubber,
            finish=self._trim_scrubber,
        )
        self.widget = box(
            [box([self._buttons, speed], "nbo-row"), self._scrubber], "nbo-column", "nbo-playback"
        )
        self.follow("playing result", self._draw_buttons)

    def _generation_on_show(self) -> int:
        evolution = self.state.report.detector.evolution_
        return 0 if evolution is None else len(evolution.history) - 1

    def _widen_scrubber(self, generation: int) -> None:
        self._scrubber.max = max(self._scrubber.max, generation)

    def _trim_scrubber(self) -> None:
        self._scrubber.max = max(self.own.furthest, self._scrubber.value, 1)
        self._scrubber.disabled = self.own.furthest == 0

    def _scrub(self, generation: int) -> None:
        self.own.update({"playing": False, "generation": generation})

    def _draw_buttons(self) -> None:
        own = self.own
        ended = own.is_evolving and own.generation is None
        toggle = ("Pause", "Stay on this generation") if own.playing else ("Play", "Evolve T")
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
