"""What goes under a scatterplot: the choice of axes, and the mouse modes."""

from collections.abc import Sequence
from typing import Any

import ipywidgets

from ...plotting.geometry import axis_choices
from ...plotting.palette import cluster_colour
from ..rules.axes import useful_options
from ..runtime import LiveHtml, Scheduler, View, bind, box, button, lean, segments, tag
from ..state import ExplorerState

MODES = [
    ("inspect", "Inspect", "Hover over a point for its values, and click to select it"),
    ("select", "Select", "Drag a rectangle to select every row inside it"),
    ("zoom", "Zoom", "Scroll to zoom, and drag to move"),
]


def swatch(cluster: int, **attributes: Any) -> Any:
    """Return the mark of a cluster, or of the outliers for -1, as the plots draw it."""
    style = f"background:{cluster_colour(cluster)};{attributes.pop('style', '')}"
    return tag(f"span.nbo-swatch{'.nbo-odd' * (cluster < 0)}", style=style, **attributes)


class Toolbar(View[ExplorerState]):
    """The axes on the left, then any `extras`, and the mouse modes on the right."""

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, extras: Sequence[ipywidgets.Widget] = ()
    ) -> None:
        super().__init__(state, scheduler)
        actions = {
            "mode": lambda mode: setattr(state, "mode", mode),
            "unzoom": lambda _: setattr(state, "window", None),
            "log": lambda _: setattr(state, "log_axes", not state.log_axes),
            "jitter": lambda _: setattr(state, "jitter", not state.jitter),
        }
        self._modes = LiveHtml(scheduler, "nbo-row", actions=actions)
        axes = [self._axis("x", "across"), self._axis("y", "up")]
        self.widget = box([*axes, *extras, self._modes], "nbo-row", "nbo-toolbar", "nbo-axes-bar")
        self.follow("mode window x y log_axes jitter y_per_x result", self._draw_modes)

    def _axis(self, name: str, direction: str) -> ipywidgets.Widget:
        dropdown = lean(
            ipywidgets.Dropdown, description=name, tooltip=f"What runs {direction} the plot"
        )

        def offer(_: str) -> None:
            if (choices := tuple(axis_choices(self.state.table))) != dropdown.options:
                dropdown.options = choices

        return bind(self, dropdown, name, prepare=offer, also="table")

    def _draw_modes(self) -> None:
        unzoom = button("Show all", "unzoom", tooltip="Zoom out to every row")
        state = self.state
        log = button(
            "Log",
            "log",
            tooltip="Spread out a skewed column on a logarithmic axis. No verdict changes",
            aria_pressed=str(state.log_axes).lower(),
        )
        jitter = button(
            "Jitter",
            "jitter",
            tooltip="Spread out equal ratings and categories a little. No verdict changes",
            aria_pressed=str(state.jitter).lower(),
        )
        useful = useful_options(state) if state.y_per_x is None else {}
        options = [
            log if useful.get("log_axes") else None,
            jitter if useful.get("jitter") else None,
            unzoom if state.window else None,
        ]
        self._modes.show(tag("div.nbo-plot-options", options), segments("mode", MODES, state.mode))
