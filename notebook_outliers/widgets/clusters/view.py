"""The controls and tabs of ClusterMahalanobis."""

from functools import partial

import ipywidgets

from ..panels.fixed_share import FixedShare
from ..panels.method_view import MethodView
from ..panels.tabs import Tab, Tabs
from ..plots.scatterplot import Layer, Scatterplot
from ..plots.score_plot import ScorePlot
from ..runtime import More, Scheduler, View, auto_slider, checkbox, choice, lean, steps
from ..state import ExplorerState
from .choosing_k import CombinationGrid, CriterionPlot
from .groups import GroupTable
from .labels import CLUSTERERS, COVARIANCES, CRITERIA
from .masking import MaskingPlot
from .rounds import Ellipses, RoundStepper
from .state import ClusterState

ALPHAS = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0001)
SHAPES = {"Allow skew and tails": "auto", "Normal only": "normal"}
RULES = {"Calibrated": "calibrated", "As published": "paper"}


class ClusterView(MethodView):
    """The paper's choices as controls, and three tabs that look inside the fit."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)

    def controls(self) -> list[ipywidgets.Widget]:
        strictness = steps(
            self,
            "alpha",
            "Strictness (false alarms)",
            ALPHAS,
            "The chance that a clean table has any flag. Further right flags fewer rows",
            percent=True,
        )
        if self.state.result is not None and not self.state.has_fit:
            # No rows were clustered, and only the checks of cells have a setting.
            return [strictness]
        k = lean(
            ipywidgets.IntSlider,
            min=1,
            max=10,
            description="Clusters, k",
            tooltip="How many clusters to look for",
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
            strictness,
            self.adopt(FixedShare(self.state, self.scheduler, self.own, "Strictness")).widget,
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
        return self.state.report.detector.best_k_ if self.state.has_fit else 1

    def panels(self) -> Tabs:
        choosing = [
            Tab("Curve", "How well each k fits", CriterionPlot),
            Tab("All combinations", "Try every clustering and estimator", CombinationGrid),
        ]
        distances = [
            Tab("To the limit", "Each row's distance", partial(ScorePlot, of_detector=True)),
            Tab("Robust or classical", "Find outliers that hide each other", MaskingPlot),
        ]
        inner = partial(Tabs, holder=self.own, look="segments")
        tabs = [
            Tab(
                "Choose k",
                "Compare numbers of clusters",
                partial(inner, name="k_tab", tabs=choosing),
            ),
            Tab(
                "Distances",
                "See how far out each row is",
                partial(inner, name="distance_tab", tabs=distances),
            ),
            Tab("Groups", "Keep or flag a whole group", GroupTable),
        ]
        return Tabs(self.state, self.scheduler, self.own, "tab", tabs)

    def footer(self) -> View[ExplorerState]:
        return RoundStepper(self.state, self.scheduler)

    def layers(self, plot: Scatterplot) -> list[Layer]:
        return [Ellipses(plot)]
