"""Detectors that have no settings on screen: the consensus, and whatever the user brings."""

from typing import ClassVar

import ipywidgets

from ..detectors.consensus.detector import Consensus
from ..tables import Table
from .clusters import ClusterMethod
from .markup import LiveHtml, tag
from .method import Method, Panel
from .plots.score_plot import ScorePlot


class CustomMethod(Method):
    """Any detector from scikit-learn or PyOD, or a Pipeline that ends in one."""

    name = "custom"
    label = "Custom"
    tooltip = "Use the detector that you passed"
    detector_class: ClassVar[type] = object
    description = "Your detector runs with the parameters that you gave it."

    def controls(self) -> list[ipywidgets.Widget]:
        words = LiveHtml(self.scheduler)
        words.show(tag("span.nbo-faint", self.description))
        return [words]

    def panels(self) -> list[Panel]:
        return [Panel("Scores", "See how odd each row is", ScorePlot)]


class ConsensusMethod(CustomMethod):
    """Both methods, combined over many settings."""

    name = "consensus"
    label = "Consensus"
    tooltip = "Flag rows that both methods find odd over many settings"
    detector_class = Consensus
    description = "Consensus combines both methods over many settings, so it has none to tune."

    @classmethod
    def refusal(cls, table: Table) -> str:
        why = ClusterMethod.refusal(table)
        return why and f"Consensus builds on Clusters. {why}"
