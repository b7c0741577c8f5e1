"""HTML in which text stays text, and a widget that tells Python what was clicked in it."""

from collections.abc import Callable, Iterable, Mapping
from importlib.resources import files
from typing import Any

import anywidget
import ipywidgets
from markupsafe import Markup, escape
from traitlets import Instance, Int, List, Unicode

from .scheduling import Scheduler

_STATIC = files(__package__) / "static"
_VOID_TAGS = {"input", "br", "hr"}


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """Return an element. Whatever is not itself a `tag` is escaped, and None is left out.

    `name` may carry classes, as in "td.number". A child may be a list. In attribute names an
    underscore stands for a hyphen.
    """
    name, *classes = name.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    listed = "".join(
        f' {key.replace("_", "-")}="{"" if value is True else escape(value)}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    closing = "" if name in _VOID_TAGS else f"</{name}>"
    return Markup(f"<{name}{listed}>{join(*children)}{closing}")


def join(*parts: Any) -> Markup:
    """Return tags and escaped text, one after another."""
    return Markup(
        "".join(
            join(*part) if isinstance(part, list) else escape(part)
            for part in parts
            if part is not None
        )
    )


def button(label: Any, action: str, value: Any = "", *, tooltip: str, **attributes: Any) -> Markup:
    """Return a button that calls the handler named `action` with `value`, as a string."""
    return tag(
        "button", label, data_action=action, data_value=str(value), title=tooltip, **attributes
    )


def segments(
    action: str, choices: Iterable[tuple[Any, str, str]], chosen: Any, look: str = "segments"
) -> Markup:
    """Return a row of buttons, of which one is on. Each choice is a value, label and tooltip."""
    buttons = [
        button(label, action, value, tooltip=tooltip, aria_pressed=str(value == chosen).lower())
        for value, label, tooltip in choices
    ]
    return tag(f"div.nbo-{look}", buttons, role="group")


def stylesheet() -> ipywidgets.HTML:
    """Return the styles, as an invisible child for a box that has the class "nbo"."""
    names = sorted(file.name for file in _STATIC.iterdir() if file.name.endswith(".css"))
    rules = "".join((_STATIC / name).read_text(encoding="utf-8") for name in names)
    return ipywidgets.HTML(f"<style>{rules}</style>", _dom_classes=["nbo-hidden"])


class _Styled(ipywidgets.DOMWidget):
    """The stylesheet lays it out, so it needs no Layout: each is one more widget to open."""

    layout = Instance(ipywidgets.Layout, allow_none=True).tag(
        sync=True, **ipywidgets.widget_serialization
    )


class _Box(_Styled, ipywidgets.Box):
    pass


def box(children: Iterable[ipywidgets.Widget], *classes: str) -> ipywidgets.Box:
    """Return a container that the stylesheet lays out, such as "nbo-row" or "nbo-column"."""
    return _Box(list(children), _dom_classes=classes)


class _Channel(ipywidgets.Widget):
    """Carries whatever the kernel sends to a `LiveHtml`.

    An anywidget whose script takes over two seconds to load, as it may in a busy browser, ignores
    the kernel from then on. A plain widget has no such limit.
    """

    value = Unicode().tag(sync=True)


class LiveHtml(_Styled, anywidget.AnyWidget):
    """HTML whose elements call Python handlers, named by their `data-action` attribute.

    A table of buttons costs one message this way, where a widget for each would cost hundreds.
    A handler receives the element's `data-value`, and as keywords whichever of these apply:

    - `text`: what is typed in the input that the element names in `data-reads`
    - `extend`: whether Shift, Ctrl or Cmd was held, if the element has `data-extends`
    - `content`: for a file input, the file's bytes; the value is then the file's name

    While a file arrives, a handler named "receiving" is told what share of it had come before.
    """

    _esm = (_STATIC / "live_html.js").read_text(encoding="utf-8")
    channel = Instance(_Channel, ()).tag(sync=True, **ipywidgets.widget_serialization)

    def __init__(
        self,
        scheduler: Scheduler,
        *classes: str,
        actions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        super().__init__(_dom_classes=["nbo-html", *classes])
        self._actions = actions or {}
        self._upload: list[bytes] = []
        self._act = scheduler.gesture(self._dispatch)
        self.on_msg(self._receive)

    @property
    def value(self) -> str:
        """The HTML on show."""
        return self.channel.value

    def show(self, *parts: Any) -> None:
        """Replace the content with tags and text."""
        self.channel.value = str(join(*parts))

    def download(self, name: str, content: bytes) -> None:
        """Have the browser save a file."""
        self.channel.send({"download": name}, [content])

    def _receive(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        if "piece" in message:
            # Files come in pieces, since Jupyter drops the connection on a message over 10 MB.
            self._upload[message["piece"] :] = [bytes(buffer) for buffer in buffers]
            if "receiving" in self._actions:
                self._act("receiving", message["piece"] / message["pieces"], {})
        elif "action" in message:
            details = message.get("details", {})
            if message.get("uploaded"):
                details["content"], self._upload = b"".join(self._upload), []
            self._act(message["action"], message["value"], details)

    def _dispatch(self, action: str, value: str, details: dict[str, Any]) -> None:
        self._actions[action](value, **details)


class Ruler(_Styled, anywidget.AnyWidget):
    """Reports the width and height in pixels of the box that it is put in."""

    _esm = (_STATIC / "ruler.js").read_text(encoding="utf-8")
    size = List(Int(), default_value=[520, 320]).tag(sync=True, echo_update=False)

    def __init__(self) -> None:
        super().__init__(_dom_classes=["nbo-ruler"])
