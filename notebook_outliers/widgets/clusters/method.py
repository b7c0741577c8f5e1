"""ClusterMahalanobis as a method of the explorer."""

from functools import partial
from typing import Any

import ipywidgets
import traitlets
from traitlets import Bool, Float, HasTraits, Int, Unicode

from ...detectors.mahalanobis.detector import MAX_COLUMNS, ClusterMahalanobis
from ...detectors.mahalanobis.rounds import smallest_cluster
from ...messages.wording import count
from ...tables import Table
from ..controls import More, auto_slider, checkbox, choice
from ..method import Method, Panel, Settings
from ..panels.tabs import Tabs
from ..plots.scatterplot import Layer, Scatterplot
from ..plots.score_plot import ScorePlot
from ..view import View
from .choosing_k import CombinationGrid, CriterionPlot
from .groups import GroupTable
from .labels import CLUSTERERS, COVARIANCES, CRITERIA
from .masking import MaskingPlot
from .rounds import Ellipses, RoundStepper

ALPHAS = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0001)
SHAPES = {"Allow skew and tails": "auto", "Normal only": "normal"}
RULES = {"Calibrated": "calibrated", "As published": "paper"}


class ClusterSettings(HasTraits):
    """The parameters of `ClusterMahalanobis` that have a control, and the round on show."""

    n_clusters = traitlets.Any("auto").tag(method="clusters", per_table=True)
    clusterer = traitlets.Any("gmm").tag(method="clusters")
    covariance = traitlets.Any("auto").tag(method="clusters")
    criterion = Unicode("bic").tag(method="clusters")
    alpha = Float(0.05).tag(method="clusters")
    shape = Unicode("auto").tag(method="clusters")
    rules = Unicode("calibrated").tag(method="clusters")
    group_verdicts = traitlets.Any(None).tag(method="clusters", per_table=True)
    round = Int(None, allow_none=True, help="The removal round on show, from 1. None: the result.")
    show_ellipses = Bool(True)


class ClusterMethod(Method):
    """Split the rows into clusters, and flag those outside the ellipsoid of every one."""

    name = "clusters"
    label = "Clusters"
    tooltip = "Flag rows that are far from every cluster"
    detector_class = ClusterMahalanobis

    @classmethod
    def revised(cls, settings: Settings, changed: set[str]) -> Settings:
        # Another fit has other groups, so a verdict on "group 2" would fall on different rows.
        if changed and "group_verdicts" not in changed:
            return settings | {"group_verdicts": None}
        return settings

    @classmethod
    def refusal(cls, table: Table) -> str:
        n_rows, n_columns = table.matrix.shape
        if n_columns > MAX_COLUMNS:
            return (
                f"The Clusters method takes up to {MAX_COLUMNS} columns, and this table has "
                f"{n_columns:,}."
            )
        if n_rows < (needed := smallest_cluster(n_columns)):
            return (
                f"The Clusters method needs {needed} rows for {count(n_columns, 'column')}, and "
                f"this table has {count(n_rows, 'complete row')}."
            )
        return ""

    def controls(self) -> list[ipywidgets.Widget]:
        k = ipywidgets.IntSlider(
            min=1, max=10, description="Clusters, k", tooltip="How many clusters to look for"
        )
        return [
            choice(
                self, "clusterer", "Clustering", CLUSTERERS, "How the rows are split into clusters"
            ),
            choice(
                self,
                "covariance",
                "Estimator",
                COVARIANCES,
                "How each cluster's centre and shape are found. Robust ones resist outliers",
            ),
            auto_slider(self, "n_clusters", k, self._chosen_k, "Let the data choose k"),
            choice(
                self,
                "alpha",
                "Strictness (false alarms)",
                {f"{alpha * 100:g}%": alpha for alpha in ALPHAS},
                "The chance that a clean table has any flag. Further right flags fewer rows",
                ipywidgets.SelectionSlider,
            ),
            More(self, self._other_controls).widget,
        ]

    def _other_controls(self) -> list[ipywidgets.Widget]:
        return [
            choice(
                self, "criterion", "Choose k by", CRITERIA, "AIC tends to more clusters than BIC"
            ),
            choice(
                self, "shape", "Cluster shape", SHAPES, "Whether a long tail counts as ordinary"
            ),
            choice(self, "rules", "Limits", RULES, "Calibrated limits raise fewer false alarms"),
            checkbox(self, "show_ellipses", "Draw ellipses", "Draw the limit of each cluster"),
        ]

    def _chosen_k(self) -> int:
        return getattr(self.state.result and self.state.result.detector, "best_k_", 1)

    def panels(self) -> list[Panel]:
        choosing = [
            Panel("Curve", "How well each k fits", CriterionPlot),
            Panel("All combinations", "Try every clustering and estimator", CombinationGrid),
        ]
        distances = [
            Panel(
                "To the limit", "Each row's distance", partial(ScorePlot, label="distance ÷ limit")
            ),
            Panel("Robust or classical", "Find outliers that hide each other", MaskingPlot),
        ]
        return [
            Panel(
                "Choose k",
                "Compare numbers of clusters",
                partial(Tabs, panels=choosing, look="segments"),
            ),
            Panel(
                "Distances",
                "See how far out each row is",
                partial(Tabs, panels=distances, look="segments"),
            ),
            Panel("Groups", "Keep or flag a whole group", GroupTable),
        ]

    def footer(self) -> View[Any]:
        return RoundStepper(self.state, self.scheduler)

    def layers(self, plot: Scatterplot) -> list[Layer]:
        return [Ellipses(plot)]
