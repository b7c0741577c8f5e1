"""Outliers as the rows that are far from every cluster."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..._numeric.arrays import Floats, Ints
from ..base import Detector
from ..parameters import check_number, check_shape, seed_from
from ..result import DetectorResult, Ellipsoids, GroupVerdicts
from ..shared_work import SharedWork
from .groups import Groups, judge_groups
from .notes import describe_adaptations
from .rounds import Model, smallest_cluster
from .sample import Sample
from .search import Search, polish, run_search
from .settings import Settings
from .verdicts import Scorer

MAX_ROWS = 50_000_000
MAX_COLUMNS = 200


class Round(NamedTuple):
    """One pass through steps 1 and 2: its limits, and the positions of the rows that it removed."""

    ellipsoids: Ellipsoids
    removed: Ints


class ClusterMahalanobis(Detector):
    """Split the rows into clusters, and flag those beyond the Mahalanobis limit of every one.

    The method is that of Santos-Pereira and Pires; `ClusterMahalanobis.paper()` has their settings.
    The defaults need no contamination rate: a clean table is usually left with no flag.

    Parameters
    ----------
    n_clusters : int or "auto"
        The number of clusters, k. "auto" takes the k with the smallest `criterion`.
    max_clusters : int or "auto"
        The largest k to try. "auto" tries 1 to 6, and goes on towards 20 while more is better.
    clusterer : {"gmm", "kmeans", "pam"} or a scikit-learn clusterer that takes a k
    covariance : {"auto", "classical", "mcd", "ogk"} or a scikit-learn covariance estimator
        "auto" starts both from all rows and from MCD subsets, estimates classically from the rows
        that stay, and lets the criterion choose.
    criterion : {"bic", "aic"}
    alpha : float
        The chance that a clean normal table has any flag.
    contamination : float or "auto"
        A share of rows to flag, in place of the limit that `alpha` sets.
    scale : bool
        Whether k-means, PAM and plugged-in clusterers see standardised columns.
    shape : {"auto", "normal"}
        "auto" straightens skewed columns and fits the limit to the tail of the distances.
    rules : {"calibrated", "paper"}
        "paper" spends `alpha` on each cluster, uses chi-square limits for the classical estimator,
        never takes a removed row back, and has no noise component in the mixture or criteria.
    group_verdicts : dict of int to bool, optional
        Overrules step 4 for the numbered rows of `groups_`: True flags and False keeps.
    random_state : int, RandomState or None

    Attributes
    ----------
    best_k_ : int
        The k in use, counting the groups that step 4 then flags.
    criteria_ : DataFrame
        `aic` and `bic` for each k. On long tables they are sums over the rows of the search.
    groups_ : DataFrame
        Step 4: `size`, `share`, `main`, `distance` from the nearest main group, relative `spread`,
        the verdict `outlying`, `why`, and the group's number as a `cluster`.
    group_distances_ : DataFrame
        The median Mahalanobis distance of each group's rows (down) from each group (across).
    group_labels_ : ndarray of int, shape (n_rows,)
        Each row's group, flagged ones too, or -1 for a row in none.
    ellipsoids_ : Ellipsoids
        Each group's limit, in the coordinates of `space_`.
    rounds_ : list of Round
        The history of step 3. On long tables it covers the fitted sample.

    Examples
    --------
    >>> detector = ClusterMahalanobis().fit(X)
    >>> X[detector.is_outlier_]
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int | str = "auto",
        clusterer: Any = "gmm",
        covariance: Any = "auto",
        criterion: str = "bic",
        alpha: float = 0.05,
        contamination: float | str = "auto",
        scale: bool = True,
        shape: str = "auto",
        rules: str = "calibrated",
        group_verdicts: Mapping[int, bool] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.clusterer = clusterer
        self.covariance = covariance
        self.criterion = criterion
        self.alpha = alpha
        self.contamination = contamination
        self.scale = scale
        self.shape = shape
        self.rules = rules
        self.group_verdicts = group_verdicts
        self.random_state = random_state

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
        """Return a detector with the published settings, changed by any `overrides`."""
        published: dict[str, Any] = {
            "max_clusters": 6,
            "covariance": "classical",
            "criterion": "aic",
            "alpha": 0.1,
            "scale": False,
            "shape": "normal",
            "rules": "paper",
        }
        return cls(**published | overrides)

    def search(self, X: Floats, shared: SharedWork) -> tuple[Sample, Search]:
        """Return the sample of a checked matrix, and the models for each k, without verdicts."""
        check_shape(
            "ClusterMahalanobis",
            X.shape,
            fewest_rows=smallest_cluster(X.shape[1]),
            most_rows=MAX_ROWS,
            most_columns=MAX_COLUMNS,
            instead="ThresholdGraph",
        )
        check_number("n_clusters", self.n_clusters, 1, whole=True, also=("auto",))
        settings = Settings(
            self.max_clusters,
            self.clusterer,
            self.covariance,
            self.criterion,
            self.alpha,
            self.scale,
            self.shape,
            self.rules,
            seed_from(self.random_state),
        )
        sample = shared.get(("sample", settings.seed), lambda: Sample.draw(X, settings.seed))
        search = shared.get(settings, lambda: run_search(sample.for_search(), settings, shared))
        return sample, search

    def _fit(self, X: Floats, shared: SharedWork) -> None:
        sample, search = self.search(X, shared)
        settings = search.settings
        self.space_ = search.sample.space
        sample = sample.in_space(self.space_)
        k = search.best_k if self.n_clusters == "auto" else int(self.n_clusters)
        candidate = shared.get((settings, k), lambda: search.candidate_for(k))
        model = candidate.model
        if len(sample.rows) > len(search.sample.rows):
            model = shared.get((settings, k, "polished"), lambda: polish(model, sample, settings))

        groups = judge_groups(model, len(X), search.is_skewed)
        order = np.lexsort((-groups.shares, groups.outlying))
        self._by_rule = groups.outlying[order]
        groups = groups.take(order).overruled(self.group_verdicts or {})
        model = model.reordered(order)

        judge = Scorer.of(model, groups.outlying, self.space_, settings, len(X))
        scores, self._own_scores, nearest, self.group_labels_ = judge.examine(X)
        if len(sample.rows) == len(search.sample.rows):
            self._follow_the_clusterer(model, groups, sample.positions, nearest)
        self._model = judge._replace(cut=self._cut(scores))
        self._record_verdicts(scores / self._model.cut, nearest)

        self.best_k_ = len(order)
        self.ellipsoids_ = self._model.ellipsoids()
        self.rounds_ = _rounds(model, sample.positions)
        tried = search.candidates | {len(candidate.model.clusters.sizes): candidate}
        self._criteria = {count: tried[count].criteria for count in sorted(tried)}
        self._groups = groups
        self.notes_ = describe_adaptations(self, search, sample, judge.tails)

    def _follow_the_clusterer(
        self, model: Model, groups: Groups, positions: Ints, nearest: Ints
    ) -> None:
        """Where the clusterer saw every row, show its boundaries rather than the Gaussians'."""
        kept = (model.labels >= 0) & ~groups.outlying[model.labels]
        nearest[positions[kept]] = self.group_labels_[positions[kept]] = model.labels[kept]

    def _score(self, X: Floats) -> Floats:
        return self._model.examine(X)[0] / self._model.cut

    @property
    def result_(self) -> DetectorResult:
        """The verdicts on the training rows and on their groups."""
        return self._with_groups(super().result_, self.group_labels_, self._own_scores)

    def _judge(self, X: Floats) -> DetectorResult:
        scores, own_scores, nearest, labels = self._model.examine(X)
        result = self._result(scores / self._model.cut, self._cluster_numbers()[nearest])
        return self._with_groups(result, labels, own_scores)

    def _with_groups(self, result: DetectorResult, labels: Ints, own: Floats) -> DetectorResult:
        flagged = self._groups.outlying
        scores = self.outlier_scores_
        groups = GroupVerdicts(
            labels,
            own / self._model.cut,
            self._by_rule,
            flagged,
            flagged != self._by_rule,
            np.array(
                [
                    scores[self.group_labels_ == group].mean() if size else 0.0
                    for group, size in enumerate(self._group_sizes())
                ]
            ),
            self._cluster_numbers(),
        )
        return replace(result, ellipsoids=self.ellipsoids_, groups=groups)

    def _group_sizes(self) -> Ints:
        return np.bincount(self.group_labels_ + 1, minlength=self.best_k_ + 1)[1:]

    def _cluster_numbers(self) -> Ints:
        clusters = np.full(self.best_k_ + 1, -1)
        clusters[self.group_labels_[~self.is_outlier_]] = self.cluster_labels_[~self.is_outlier_]
        return np.where(self._groups.outlying, -1, clusters[:-1])

    # The tables are built on request, since a DataFrame costs as much as a round of the method.
    @property
    def criteria_(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict(self._criteria, orient="index").rename_axis("k")

    @property
    def groups_(self) -> pd.DataFrame:
        groups = self._groups
        sizes = self._group_sizes()
        columns = {
            "size": sizes,
            "share": sizes / len(self.group_labels_),
            "main": groups.main,
            "distance": groups.to_main,
            "spread": groups.spreads,
            "outlying": groups.outlying,
            "why": groups.why,
            "cluster": self._cluster_numbers(),
        }
        return pd.DataFrame(columns).rename_axis("group")

    @property
    def group_distances_(self) -> pd.DataFrame:
        return pd.DataFrame(self._groups.distances).rename_axis(index="rows of", columns="from")


def _rounds(model: Model, positions: Ints) -> list[Round]:
    rounds = []
    gone = np.arange(0)
    for clusters, out in model.history:
        removed = np.sort(positions[np.setdiff1d(out, gone, assume_unique=True)])
        rounds.append(Round(Ellipsoids.of(clusters.gaussians, clusters.limits), removed))
        gone = out
    return rounds
