"""The frame of a widget that is not an explorer."""

import base64
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, Generic, TypeVar

from matplotlib.figure import Figure
from traitlets import Bunch, TraitError, Unicode

from ...messages.wording import listing
from ...plotting.figure import png_bytes
from ..forwarding import Forwarding
from ..runtime import (
    LiveHtml,
    Rule,
    Scheduler,
    State,
    Updates,
    View,
    button,
    close_widgets,
    display_with_still,
    stylesheet,
    tag,
)
from ..voice import on_screen


class StandaloneState(State):
    """What every such widget has."""

    error = Unicode(help="What the banner says.")


StateT = TypeVar("StateT", bound=StandaloneState)


def within(proposal: Bunch, low: float, high: float, style: str = "g") -> Any:
    """Return a trait's proposed value, or refuse it in words that suit the banner too."""
    if not low <= proposal.value <= high:
        limits = f"{low:{style}} to {high:{style}}"
        raise TraitError(f"{proposal.trait.help} goes from {limits}, not {proposal.value:{style}}.")
    return proposal.value


class Standalone(Forwarding, Generic[StateT]):
    """Answers for the traits of its `state`, and shows one view of it under an error banner."""

    def __init__(
        self,
        make_state: Callable[[Updates], StateT],
        rules: Sequence[Callable[[StateT, Scheduler], Rule[StateT]]],
        screen: Callable[[StateT, Scheduler], View[StateT]],
        settings: Mapping[str, Any],
    ) -> None:
        self.scheduler = Scheduler(lambda error: setattr(self.state, "error", on_screen(error)))
        self.state = state = make_state(self.scheduler.updates)
        super().__init__(_dom_classes=["nbo"])
        self._closing.callback(close_widgets, self)
        self._closing.callback(self.scheduler.close)
        try:
            self.forward()
            if unknown := [repr(name) for name in settings if not self.has_trait(name)]:
                raise TypeError(f"{type(self).__name__} has no setting {listing(unknown)}.")
            for name, value in settings.items():
                setattr(self, name, value)
            for rule in rules:
                self._closing.callback(rule(state, self.scheduler).close)
            views: list[View[StandaloneState]] = [
                _Banner(state, self.scheduler),
                screen(state, self.scheduler),
            ]
            for view in views:
                self._closing.callback(view.close)
            self.children = [stylesheet(), *(view.widget for view in views)]
        except BaseException:
            self.close()
            raise

    @cached_property
    def _closing(self) -> ExitStack:
        # Python closes even a widget whose arguments were refused before `__init__` here ran.
        return ExitStack()

    def states(self) -> list[State]:
        return [self.state]

    def figure(self) -> Figure | None:
        """Return a still picture, if this kind of widget has one."""
        return None

    def close(self) -> None:
        """Stop all work, and free every widget."""
        self._closing.close()

    def _picture(self) -> bytes | None:
        return None if (figure := self.figure()) is None else png_bytes(figure, dpi=90)

    def _ipython_display_(self) -> None:
        display_with_still(self, self._picture)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = {**super()._repr_mimebundle_(**options), "text/plain": repr(self)}
        if (picture := self._picture()) is not None:
            bundle["image/png"] = base64.b64encode(picture).decode()
        return bundle


class _Banner(View[StandaloneState]):
    def __init__(self, state: StandaloneState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions = {"dismiss": lambda _: setattr(state, "error", "")}
        self.widget = LiveHtml(scheduler, actions=actions)
        self.follow("error", self._redraw)

    def _redraw(self) -> None:
        error = self.state.error
        dismiss = button("Dismiss", "dismiss", tooltip="Hide this message")
        banner = tag("div.nbo-banner", tag("span.nbo-grow", error), dismiss, role="alert")
        self.widget.show(banner if error else None)
