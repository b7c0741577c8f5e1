"""The frame of a widget that is not an explorer."""

import base64
from collections.abc import Callable
from typing import Any

import ipywidgets
from matplotlib.figure import Figure
from traitlets import Unicode

from ...messages.wording import listing
from ...plotting.figure import png_bytes
from ..runtime import LiveHtml, Scheduler, View, button, close_widgets, stylesheet, tag


class Standalone(ipywidgets.Box):
    """Holds the state as traits, and shows the view that `build` makes under an error banner."""

    error = Unicode(help="What the banner says.")

    def __init__(self, **settings: Any) -> None:
        if unknown := [repr(name) for name in settings if not self.has_trait(name)]:
            raise TypeError(f"{type(self).__name__} has no setting {listing(unknown)}.")
        super().__init__(_dom_classes=["nbo"], **settings)
        self.scheduler = Scheduler(lambda error: setattr(self, "error", str(error) or repr(error)))

    def build(self, screen: Callable[[Any, Scheduler], View[Any]]) -> None:
        """Put a view of this widget's traits on screen."""
        self._screen = screen(self, self.scheduler)
        actions = {"dismiss": lambda _: setattr(self, "error", "")}
        banner = LiveHtml(self.scheduler, actions=actions)

        def draw_banner() -> None:
            dismiss = button("Dismiss", "dismiss", tooltip="Hide this message")
            words = tag("span.nbo-grow", self.error)
            banner.show(tag("div.nbo-banner", words, dismiss, role="alert") if self.error else None)

        self._screen.follow("error", draw_banner)
        self.children = [stylesheet(), banner, self._screen.widget]

    def figure(self) -> Figure | None:
        """Return a still picture, if this kind of widget has one."""
        return None

    def close(self) -> None:
        """Stop all work, and free every widget."""
        if screen := self.__dict__.pop("_screen", None):
            self.scheduler.close()
            screen.close()
            close_widgets(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = {**super()._repr_mimebundle_(**options), "text/plain": repr(self)}
        if (figure := self.figure()) is not None:
            bundle["image/png"] = base64.b64encode(png_bytes(figure, dpi=90)).decode()
        return bundle
