"""Robust against classical distance, which shows outliers that hide one another."""

from functools import partial

import bqplot
import numpy as np

from ...detectors.diagnostics import DistancePairs
from ...plotting.window import Window
from ..plots.chart import FAINT_INK, draw, polyline
from ..plots.row_plot import RowPlot
from ..runtime import LiveHtml, Scheduler, View, box
from ..state import ExplorerState
from .pending import pending, retry
from .state import ClusterState


class MaskingPlot(View[ExplorerState]):
    """Both distances are from one ellipsoid for the whole table."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self._plot = plot = self.adopt(RowPlot(state, scheduler))
        plot.chart.titles = {"x": "classical distance", "y": "robust distance"}
        self._limits = plot.chart.mark(
            bqplot.Lines, colors=[FAINT_INK], line_style="dashed", stroke_width=1.2
        )
        plot.underlay([self._limits])
        self._placed: DistancePairs | None = None
        actions = {"retry": partial(retry, self.own)}
        self._caption = LiveHtml(scheduler, "nbo-caption", actions=actions)
        self.widget = box([plot.widget, self._caption], "nbo-column", "nbo-grow")
        self.follow("result distance_pairs diagnosis_stopped", self._redraw)

    def _redraw(self) -> None:
        report, pairs = self.state.report, self.own.distance_pairs
        if pairs is None:
            self._caption.show(pending(self.own, "Measuring both distances…"))
            return
        if pairs is not self._placed:
            self._placed, x, y = pairs, pairs.classical_limit, pairs.robust_limit
            across, up = np.full((2, len(report.table)), np.nan)
            across[report.seen.positions], up[report.seen.positions] = pairs[:2]
            window = Window.around(np.append(across, [0, x]), np.append(up, [0, y]))
            self._plot.place(across, up, window)
            draw(self._limits, x=polyline([window[:2], (x, x)]), y=polyline([(y, y), window[2:]]))
        self._plot.paint(report)
        self._caption.show(
            "From the whole table as one cluster. Top left: hidden from the classical test.",
            " Odd cells are left out." if report.options.checks_cells(report.recipe) else None,
        )
