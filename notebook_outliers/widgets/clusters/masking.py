"""Robust against classical distance, which shows outliers that hide one another."""

from typing import Any

import bqplot
import numpy as np

from ...detectors.diagnostics import DistancePairs, distance_pairs
from ..markup import LiveHtml, box
from ..plots.chart import FAINT_INK, draw, polyline
from ..plots.row_plot import RowPlot
from ..plots.window import Window
from ..scheduling import Scheduler
from .diagnostic import Diagnostic


class MaskingPlot(Diagnostic):
    """Both distances are from one ellipsoid for the whole table."""

    ignores = ("n_clusters", "group_verdicts", "clusterer", "criterion")

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._plot = plot = self.adopt(RowPlot(state, scheduler))
        plot.chart.axes["x"].label = "classical distance"
        plot.chart.axes["y"].label = "robust distance"
        self._limits = plot.chart.mark(
            bqplot.Lines, colors=[FAINT_INK], line_style="dashed", stroke_width=1.2
        )
        plot.underlay([self._limits])
        caption = LiveHtml(scheduler, "nbo-caption")
        caption.show(
            "From the whole table as one cluster. Top left: hidden from the classical test."
        )
        self.widget = box([plot.widget, caption], "nbo-column", "nbo-grow")
        self.start()

    def compute(self, detector: Any, X: Any, shared: Any) -> DistancePairs:
        return distance_pairs(detector, X)

    def redraw(self, pairs: DistancePairs) -> None:
        x, y = pairs.classical_limit, pairs.robust_limit
        if self._plot.x is not pairs.classical:
            window = Window.around(
                np.array([0, x, pairs.classical.max()]), np.array([0, y, pairs.robust.max()])
            )
            self._plot.place(pairs.classical, pairs.robust, window)
            draw(self._limits, x=polyline([window[:2], (x, x)]), y=polyline([(y, y), window[2:]]))
        self._plot.paint(self.state.result)
