"""ThresholdGraph as a method of the explorer."""

import traitlets
from traitlets import HasTraits

from ...detectors.threshold_graph import ThresholdGraph
from ..method import Method, Panel
from ..plots.score_plot import ScorePlot


class ThresholdSettings(HasTraits):
    """The parameters of `ThresholdGraph` that have a control."""

    threshold = traitlets.Any("auto").tag(method="threshold", per_table=True)


class ThresholdMethod(Method):
    """Link rows within a distance T, and flag those that are left alone."""

    name = "threshold"
    label = "Threshold"
    tooltip = "Link nearby rows, and flag those left alone"
    detector_class = ThresholdGraph

    def panels(self) -> list[Panel]:
        return [Panel("Scores", "See how odd each row is", ScorePlot)]
