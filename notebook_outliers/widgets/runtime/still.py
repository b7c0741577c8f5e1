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
_ADVICE = "This is a picture. Run the cell to get its controls."


def display_with_still(widget: ipywidgets.DOMWidget, draw: Callable[[], bytes | None]) -> None:
    """Display a widget, and after it the PNG that `draw` gives, which hides while the widget lives.

    They are two outputs, because a frontend that knows widgets takes one in place of any picture
    in the same output, even if it then cannot show it. It also lets the widget appear first.
    """
    own = f"nbo-{widget.model_id}"
    widget.add_class(own)
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({_WIDGET: view, "text/plain": repr(widget)}, raw=True)
    png = draw()
    encoded = base64.b64encode(png).decode() if png else None
    picture = tag("img", src=f"data:image/png;base64,{encoded}", alt="The plot") if png else None
    hiding = (
        f"body:has(.{own}) :is(.{own}-still, .jp-OutputArea-child:has(.{own}-still))"
        "{ display: none; }"
    )
    advice = tag("p", _ADVICE if png else "Run the cell to get its controls.")
    page = tag(f"div.nbo-still.{own}-still", tag("style", Markup(_STYLE + hiding)), picture, advice)
    display({"text/html": str(page)} | ({"image/png": encoded} if png else {}), raw=True)
