"""A chart with a title in place of axis labels, so that several fit into the side panel."""

import bqplot
import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator
from traitlets import HasTraits

from ...plotting.ticks import Ticks, compact
from ...plotting.window import Window
from ..plots.chart import Chart
from ..runtime import LiveHtml, View, box, lean


class SmallChart(Chart):
    """`title` takes the heading and the key. `log_x` makes the x axis logarithmic."""

    def __init__(self, parent: View[HasTraits], *classes: str, log_x: bool = False) -> None:
        super().__init__(parent, whole_x=not log_x)
        self.figure.fig_margin = self.margin = {"top": 4, "bottom": 20, "left": 42, "right": 12}
        if log_x:
            self.tickers["x"] = _decade_ticks
            self._linear_x, self.scales["x"] = (
                self.scales["x"],
                lean(bqplot.LogScale, min=1, max=10, allow_padding=False),
            )
            self.axes["x"].scale = self.figure.scale_x = self.scales["x"]
        self.title = LiveHtml(self.scheduler, "nbo-chart-title")
        self.widget = box([self.title, self.widget], "nbo-column", *classes)

    def look_at(self, window: Window) -> None:
        if window != self._window:
            super().look_at(window)


def _decade_ticks(low: float, high: float, most: int) -> Ticks:
    decades = np.log10(high / low)
    locator = LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=6)
    ticks = (locator if decades > 0.8 else MaxNLocator(4)).tick_values(low, high)
    inside = [float(tick) for tick in ticks if low <= tick <= high]
    return Ticks(np.array(inside), [compact(tick) for tick in inside])
