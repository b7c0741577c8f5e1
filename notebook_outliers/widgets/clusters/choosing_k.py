"""The criteria against k, and for every combination of clusterer and estimator."""

from functools import partial
from typing import Any

import bqplot
import numpy as np

from ...plotting.window import Window
from ..plots.chart import ACCENT, FAINT_INK, INK, Chart, draw
from ..runtime import LiveHtml, Scheduler, View, box, tag
from ..state import ExplorerState
from .labels import CLUSTERERS, COVARIANCES
from .pending import pending, retry
from .state import ClusterState


class CriterionPlot(View[ExplorerState]):
    """AIC and BIC against k. A click on a point takes that k."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        self._chart = chart = Chart(self, "clusters, k", whole_x=True)
        self._other = chart.mark(
            bqplot.Lines, colors=[FAINT_INK], line_style="dotted", stroke_width=1.2
        )
        self._line = chart.mark(bqplot.Lines, colors=[ACCENT], stroke_width=1.6)
        self._ring = chart.mark(bqplot.Scatter, colors=[INK], fill=False, default_size=200)
        # The clear stroke makes each point an easier target than it looks.
        self._points = chart.mark(
            bqplot.Scatter,
            colors=[ACCENT],
            default_size=50,
            stroke="transparent",
            stroke_width=14,
            labels=["criterion"],
        )
        self._points.on_element_click(scheduler.gesture(self._take))
        chart.show([self._other, self._line, self._ring, self._points])
        self._caption = LiveHtml(
            scheduler, "nbo-caption", actions={"retry": partial(retry, self.own)}
        )
        self.widget = box([chart.widget, self._caption], "nbo-column", "nbo-grow")
        self.follow("result curve diagnosis_stopped", self._redraw)

    def _redraw(self) -> None:
        detector, curve = self.state.report.detector, self.own.curve
        if curve is None:
            self._caption.show(pending(self.own, "Trying each k…"))
            return
        used, other = ("bic", "aic") if detector.criterion == "bic" else ("aic", "bic")
        # A k beyond the search is known to the fit itself.
        if detector.best_k_ not in curve.index:
            curve = curve.combine_first(detector.criteria_)
        k, values, others = curve.index.to_numpy(), curve[used].to_numpy(), curve[other].to_numpy()
        self._chart.titles["y"] = used.upper()
        self._chart.look_at(Window.around(k.astype(float), np.concatenate([values, others])))
        draw(self._other, x=k, y=others)
        draw(self._line, x=k, y=values)
        draw(self._points, x=k, y=values)
        draw(self._ring, x=k[k == detector.best_k_], y=values[k == detector.best_k_])
        self._caption.show(
            f"Lower fits better. Click a point to take its k. Dotted: {other.upper()}."
        )

    def _take(self, _: bqplot.Mark, event: dict[str, Any]) -> None:
        self.own.n_clusters = int(event["data"]["x"])


class CombinationGrid(View[ExplorerState]):
    """The best k for each clusterer and estimator, best first. A click takes that combination."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ClusterState)
        super().__init__(state, scheduler, self.own)
        actions: dict[str, Any] = {"take": self._take, "retry": partial(retry, self.own)}
        self.widget = LiveHtml(scheduler, "nbo-column", "nbo-grow", actions=actions)
        self.follow("result combinations diagnosis_stopped", self._redraw)

    def _redraw(self) -> None:
        detector, grid = self.state.report.detector, self.own.combinations
        if grid is None:
            self.widget.show(tag("div.nbo-empty", pending(self.own, "Trying every combination…")))
            return
        names = {value: label for label, value in (CLUSTERERS | COVARIANCES).items()}
        short = names | {"gmm": "Mixture", "pam": "Medoids", "mcd": "MCD", "ogk": "OGK"}
        behind = grid[detector.criterion] - grid[detector.criterion].min()
        in_use = (detector.clusterer, detector.covariance)
        rows = [
            tag(
                "tr",
                tag("td", short[one.clusterer]),
                tag("td", short[one.covariance]),
                tag("td.nbo-number", one.k),
                tag("td.nbo-number", tag("b", "★ best") if one.best else f"+{gap:,.0f}"),
                data_action="take",
                data_value=f"{one.clusterer} {one.covariance} {one.k}",
                aria_selected=str((one.clusterer, one.covariance) == in_use).lower(),
                title=f"Use {names[one.clusterer]} and {names[one.covariance]}, with k = {one.k}",
                tabindex=0,
            )
            for one, gap in zip(grid.itertuples(), behind, strict=True)
        ]
        headings = [tag("th", "Clustering"), tag("th", "Estimator"), tag("th.nbo-number", "k")]
        headings.append(
            tag("th.nbo-number", detector.criterion.upper(), title="How far behind the best")
        )
        table = tag("table.nbo-table", tag("thead", tag("tr", headings)), tag("tbody", rows))
        self.widget.show(tag("div.nbo-scroll", table))

    def _take(self, combination: str) -> None:
        clusterer, covariance, k = combination.split()
        self.own.update({"clusterer": clusterer, "covariance": covariance, "n_clusters": int(k)})
