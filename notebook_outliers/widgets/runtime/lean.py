"""Widgets that cost the browser as little as they can."""

from functools import cache
from typing import Any

import ipywidgets
from traitlets import Instance


class Deferred(ipywidgets.Widget):
    """Reaches the browser when another widget first refers to it, and so in its finished state.

    An ordinary widget is sent as it is made, and then again for each trait that is set.
    """

    _is_due = False

    def open(self) -> None:
        if self._is_due:
            super().open()

    @property
    def model_id(self) -> str:
        if not self._is_due:
            self._is_due = True
            self.open()
        return str(super().model_id)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        _ = self.model_id
        return super()._repr_mimebundle_(**options)


def _none_of(kind: type) -> Any:
    return Instance(kind, allow_none=True).tag(sync=True, **ipywidgets.widget_serialization)


class Styled(ipywidgets.DOMWidget):
    """The stylesheet lays it out, so it needs no Layout: each is one more widget to open."""

    layout = _none_of(ipywidgets.Layout)


@cache
def _lean_class(kind: Any) -> type:
    bases = (Styled,) if issubclass(kind, ipywidgets.DOMWidget) else ()
    has_style = "style" in kind.class_trait_names()
    unstyled = {"style": _none_of(ipywidgets.Style)} if has_style else {}
    return type(kind.__name__, (Deferred, *bases, kind), unstyled)


def lean(kind: type, **traits: Any) -> Any:
    """Return a widget of ipywidgets or bqplot that is `Deferred`, and has no Layout or Style."""
    return _lean_class(kind)(**traits)
