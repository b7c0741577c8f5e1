"""Play an animation no faster than the browser draws it."""

import time
from collections.abc import Callable

import ipywidgets
from traitlets import Bool, Float, HasTraits

from .scheduling import Scheduler

# With no browser listening, as under nbconvert, the animation still goes on.
ACKNOWLEDGEMENT_TIMEOUT = 0.5


class FramePacer(HasTraits):
    """Call `draw_frame()` again and again, each time after the browser has taken the last frame.

    Frames sent without waiting pile up in the browser, and Pause then takes seconds to show.
    `draw_frame` returns whether there is more to play. It runs on the event loop, so other cells
    run between frames. With no loop, `play()` runs to the end before it returns.

    Attributes
    ----------
    playing : bool
        True from `play()` until `pause()`, an error or the last frame.
    interval : float
        The shortest time between frames, in seconds.
    """

    playing = Bool(False, read_only=True)
    interval = Float(0.05)

    def __init__(self, scheduler: Scheduler, draw_frame: Callable[[], bool]) -> None:
        super().__init__()
        self._scheduler = scheduler
        self._draw_frame = draw_frame
        self._drawn_at = 0.0
        # The browser copies one number to the other once it has handled all that came before.
        self._sent, self._echoed = ipywidgets.IntText(), ipywidgets.IntText()
        self._link = ipywidgets.jsdlink((self._sent, "value"), (self._echoed, "value"))
        self._echoed.observe(scheduler.gesture(self._on_echo), "value")

    def play(self) -> None:
        """Start, or go on after a pause."""
        if self.playing:
            return
        self.set_trait("playing", True)
        if self._scheduler.live:
            self._scheduler.later(0, self._next_frame)
        else:
            while self.playing:
                self._draw()

    def pause(self) -> None:
        """Draw no more frames."""
        self._scheduler.forget(self._next_frame)
        self.set_trait("playing", False)

    def close(self) -> None:
        """Pause, and free the hidden widgets."""
        self.pause()
        self._link.close()
        for counter in (self._sent, self._echoed):
            for widget in (counter, counter.layout, counter.style):
                widget.close()

    def _draw(self) -> None:
        more = False
        try:
            more = self._draw_frame()
        finally:
            if not more:
                self.pause()

    def _next_frame(self) -> None:
        self._drawn_at = time.monotonic()
        self._draw()
        if self.playing:
            self._sent.value += 1
            self._scheduler.later(max(self.interval, ACKNOWLEDGEMENT_TIMEOUT), self._next_frame)

    def _on_echo(self, _: object) -> None:
        if self.playing and self._echoed.value == self._sent.value:
            remaining = self._drawn_at + self.interval - time.monotonic()
            self._scheduler.later(max(remaining, 0), self._next_frame)
