"""How a way of detecting outliers plugs into the screen."""

import ipywidgets

from ..plots.scatterplot import Layer, Scatterplot
from ..runtime import View
from ..state import ExplorerState
from .tabs import Tabs


class MethodView(View[ExplorerState]):
    """A method's controls, side panels and marks. It exists while the method is on show.

    Only `controls` is called while there is no fitted detector.
    """

    def controls(self) -> list[ipywidgets.Widget]:
        """Return what goes in the column of settings."""
        return []

    def panels(self) -> Tabs:
        """Return the side panel."""
        raise NotImplementedError

    def footer(self) -> View[ExplorerState] | None:
        """Return what stays under the side panel, whichever tab is open."""
        return None

    def layers(self, plot: Scatterplot) -> list[Layer]:
        """Return what the method draws on the scatterplot."""
        return []
