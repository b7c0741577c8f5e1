"""Ordinary ipywidgets controls, each tied to a trait of the state."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets

from .markup import LiveHtml, box, button, tag
from .view import View


def bind(
    view: View[Any],
    widget: ipywidgets.Widget,
    name: str,
    *,
    read: Callable[[], Any] | None = None,
    write: Callable[[Any], None] | None = None,
    prepare: Callable[[Any], None] | None = None,
    also: str = "",
) -> ipywidgets.Widget:
    """Tie `widget.value` to the trait `name` of the view's state, and return the widget.

    `read()` and `write(value)` stand in for plain access to the trait. `prepare(value)` makes the
    widget able to show a value, and `also` names other traits on which `read` depends.
    """
    get = read or (lambda: getattr(view.state, name))
    put = write or (lambda value: setattr(view.state, name, value))
    # Comparing with the value last passed either way keeps a slow result from moving a slider
    # that has since been dragged on, and lets a queue of gestures collapse into the latest.
    agreed: Any = object()

    def take() -> None:
        nonlocal agreed
        if widget.value != agreed:
            agreed = widget.value
            put(agreed)

    gesture = view.scheduler.gesture(take)

    def on_change(_: object) -> None:
        gesture()

    def show() -> None:
        nonlocal agreed
        value = get()
        widget.unobserve(on_change, "value")
        before = widget.value
        # In one message with its new range, a value may be clamped to the old one by the browser.
        if prepare:
            prepare(value)
        if value != agreed or widget.value != before:
            widget.value = value
            agreed = widget.value
        widget.observe(on_change, "value")

    widget.observe(on_change, "value")
    view.follow(f"{name} {also}", show)
    return widget


def choice(
    view: View[Any],
    name: str,
    label: str,
    options: Mapping[str, Any],
    tooltip: str,
    kind: type = ipywidgets.Dropdown,
) -> ipywidgets.Widget:
    """Return a dropdown, or another `kind` of selection widget, from labels to values.

    A value set from code that is not among the options joins them.
    """
    widget = kind(options=list(options.items()), description=label, tooltip=tooltip)

    def offer(value: Any) -> None:
        if not any(value == known for _, known in widget.options):
            plain = isinstance(value, str | int | float)
            widget.options = [
                *options.items(),
                (str(value) if plain else type(value).__name__, value),
            ]

    return bind(view, widget, name, prepare=offer)


def checkbox(view: View[Any], name: str, label: str, tooltip: str) -> ipywidgets.Widget:
    """Return a tick box."""
    return bind(view, ipywidgets.Checkbox(description=label, tooltip=tooltip, indent=False), name)


def auto_slider(
    view: View[Any], name: str, slider: ipywidgets.Widget, chosen: Callable[[], Any], tooltip: str
) -> ipywidgets.Widget:
    """Return `slider` beside an "auto" box, for a trait that is a number or "auto".

    While the trait is "auto" the slider shows `chosen()`, read whenever `result` changes. Moving
    the slider fixes the number.
    """

    def is_auto() -> bool:
        return getattr(view.state, name) == "auto"

    def widen(value: float) -> None:
        slider.max = max(slider.max, value)

    def set_auto(auto: bool) -> None:
        setattr(view.state, name, "auto" if auto else slider.value)

    def number() -> Any:
        value = getattr(view.state, name)
        return value if isinstance(value, int | float) else chosen()

    auto = ipywidgets.Checkbox(description="auto", tooltip=tooltip, indent=False)
    bind(view, slider, name, read=number, prepare=widen, also="result")
    bind(view, auto, name, read=is_auto, write=set_auto)
    return box([slider, auto], "nbo-auto-slider")


class More(View[Any]):
    """Controls that few people need, built when they are first unfolded."""

    def __init__(
        self, parent: View[Any], build: Callable[[], list[ipywidgets.Widget]], label: str = "More"
    ) -> None:
        super().__init__(parent.state, parent.scheduler)
        self._build, self._label = build, label
        self._controls: list[ipywidgets.Widget] = []
        self._toggle = LiveHtml(self.scheduler, "nbo-more", actions={"more": self._set_open})
        self.widget = box([], "nbo-column")
        self._set_open("False")
        parent.adopt(self)

    def _set_open(self, value: str) -> None:
        is_open = value == "True"
        if is_open and not self._controls:
            self._controls = self._build()
        self.widget.children = [self._toggle, *(self._controls if is_open else [])]
        self._toggle.show(
            button(
                [tag("span.nbo-chevron"), self._label],
                "more",
                not is_open,
                tooltip="Show or hide the other settings",
                aria_expanded=str(is_open).lower(),
                data_key="more",
            )
        )
