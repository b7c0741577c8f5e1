"""The base of everything on screen: it follows some traits, and can be taken away entirely."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Generic, TypeVar

import ipywidgets
from traitlets import HasTraits

from .scheduling import Lane, Scheduler

StateT = TypeVar("StateT", bound=HasTraits)
ViewT = TypeVar("ViewT", bound="View[Any]")

# The browser may still be drawing a view that was replaced, and would miss its widgets.
CLOSING_DELAY = 2.0


def close_widgets(*roots: ipywidgets.Widget) -> None:
    """Close widgets and all that they refer to: children, marks, scales, layouts and styles."""
    waiting = list(roots)
    while waiting:
        widget = waiting.pop()
        if widget.comm is not None:
            waiting += _widgets_in(getattr(widget, key) for key in widget.keys)
            ipywidgets.Widget.close(widget)


def _widgets_in(values: Iterable[Any]) -> Iterator[ipywidgets.Widget]:
    for value in values:
        if isinstance(value, ipywidgets.Widget):
            yield value
        elif isinstance(value, list | tuple):
            yield from _widgets_in(value)
        elif isinstance(value, dict):
            yield from _widgets_in(value.values())


class View(Generic[StateT]):
    """Part of the screen. It draws the state, and its gestures write to the state alone.

    A view exists only while it is shown, so a hidden panel costs nothing. Closing it closes every
    widget held in its attributes, and every view that it has adopted.
    """

    widget: ipywidgets.Widget

    def __init__(self, state: StateT, scheduler: Scheduler) -> None:
        self.state = state
        self.scheduler = scheduler
        self._parts: list[View[Any]] = []
        self._retired: list[View[Any]] = []
        self._subscriptions = ExitStack()

    def follow(self, names: str, redraw: Callable[[], None], source: Any = None) -> None:
        """Call `redraw` now, and whenever one of the space-separated traits changes."""
        self.watch(names, redraw, source)
        redraw()

    def watch(self, names: str, react: Callable[[], None], source: Any = None) -> None:
        """Call `react` whenever one of these traits of the state, or of `source`, changes."""
        source = self.state if source is None else source
        watching = True

        def observer(_: object) -> None:
            # An earlier observer of the same change may have taken this view away.
            if watching:
                react()

        def stop() -> None:
            nonlocal watching
            watching = False
            source.unobserve(observer, names.split())

        source.observe(observer, names.split())
        self.on_stop(stop)

    def on_stop(self, action: Callable[[], None]) -> None:
        """Call `action` when the view is taken away."""
        self._subscriptions.callback(action)

    def lane(self, **options: Any) -> Lane:
        """Return a lane for slow work, which stops when the view is taken away."""
        lane = self.scheduler.lane(**options)
        self.on_stop(lane.close)
        return lane

    def adopt(self, part: ViewT) -> ViewT:
        """Make another view part of this one."""
        self._parts.append(part)
        return part

    def retire(self, part: "View[Any] | None") -> None:
        """Stop an adopted view at once, and close it when the browser has done with it."""
        if part is None:
            return
        part.stop()
        self._parts.remove(part)
        self._retired.append(part)

        def close() -> None:
            if part in self._retired:
                self._retired.remove(part)
                part.close()

        self.scheduler.later(CLOSING_DELAY, close)

    def stop(self) -> None:
        """Stop following the state."""
        self._subscriptions.close()
        for part in self._parts:
            part.stop()

    def close(self) -> None:
        """Stop, and free every widget."""
        self.stop()
        for part in self._parts + self._retired:
            part.close()
        self._parts, self._retired = [], []
        held = (value for name, value in vars(self).items() if name != "state")
        close_widgets(*_widgets_in(held))
