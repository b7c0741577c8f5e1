"""Each row's score against its place in the table, with the limit."""

import bqplot
import numpy as np

from ...detectors.adapters import final_step
from ...detectors.base import Detector
from ...plotting.window import Window
from ..runtime import LiveHtml, Scheduler, box
from ..state import ExplorerState
from .chart import FAINT_INK, draw
from .row_plot import RowPlot

# One wild row would otherwise press all the others, and the limit, onto the axis.
CEILING = 4


class ScorePlot(RowPlot):
    """For this package's detectors the limit is 1. Others have their own scale.

    `of_detector` shows the detector's own scores, without the checks of cells.
    """

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, of_detector: bool = False
    ) -> None:
        super().__init__(state, scheduler)
        self.chart.titles = {
            "x": "row position",
            "y": "distance ÷ limit" if of_detector else "score",
        }
        self._of_detector = of_detector
        self._limit = self.chart.mark(
            bqplot.Lines, colors=[FAINT_INK], line_style="dashed", stroke_width=1.2
        )
        self.underlay([self._limit])
        self._caption = LiveHtml(scheduler, "nbo-caption")
        self.widget = box([self.chart.widget, self._caption], "nbo-column", "nbo-grow")
        self.follow("result", self._redraw)

    def _redraw(self) -> None:
        report = self.state.report
        scores, caption = report.scores, "Rows above the dashed line are flagged."
        if self._of_detector:
            scores, caption = (
                report.result.scores,
                "Rows above the dashed line are beyond the limit.",
            )
            if (report.is_outlier != report.result.is_outlier).any():
                caption += " A row's odd cells are left out of its distance."
        if np.isnan(scores).all():
            self._caption.show("No row has enough measurements for a score.")
            return
        if isinstance(final_step(report.recipe), Detector) or report.options.checks_cells(
            report.recipe
        ):
            limit = 1.0
            if np.nanmax(scores) > CEILING:
                scores = np.minimum(scores, CEILING)
                caption += f" Those beyond {CEILING} are drawn at {CEILING}."
        else:
            limit = np.nanmax(scores[~report.is_outlier], initial=np.nanmin(scores))
        x = np.arange(len(scores), dtype=np.float64)
        window = Window.around(x, np.array([np.nanmin(scores), np.nanmax(scores), limit]))
        self.place(x, scores, window)
        self.paint(report)
        draw(self._limit, x=window[:2], y=[limit, limit])
        self._caption.show(caption)
