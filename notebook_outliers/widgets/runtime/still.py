"""What stands in for a widget wherever there is no kernel to run it."""

import base64
from collections.abc import Callable

import ipywidgets
from IPython.display import display
from markupsafe import Markup

from .live_html import script
from .markup import tag

_WIDGET = "application/vnd.jupyter.widget-view+json"
_STYLE = script("still/still.css")


def display_with_still(widget: ipywidgets.DOMWidget, draw: Callable[[], bytes | None]) -> None:
    """Display a widget, then a line and the PNG of `draw`, which both hide while the widget lives.

    They are separate outputs, because a frontend that knows widgets takes one in place of any
    picture in the same output, even if it then cannot show it. It also lets the widget appear
    first. The HTML is the same on every run, so that tools such as nbval can compare it.
    """
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({_WIDGET: view, "text/plain": repr(widget)}, raw=True)
    png = draw()
    look, advice = "div.nbo-still", "Run the cell to get its controls."
    if png:
        look, advice = f"{look}.nbo-pictured", f"This is a picture. {advice}"
    display({"text/html": str(tag(look, tag("style", Markup(_STYLE)), advice))}, raw=True)
    if png:
        display({"image/png": base64.b64encode(png).decode()}, raw=True)
