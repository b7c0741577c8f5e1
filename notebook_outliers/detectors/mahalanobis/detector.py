"""Outliers as the rows that are far from every cluster."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from ..._numeric.arrays import Floats, Ints
from ..base import Detector
from ..shared_work import SharedWork
from .groups import Groups, judge_groups
from .notes import describe_adaptations
from .rounds import Model, smallest_cluster
from .sample import Sample
from .search import Search, polish, run_search
from .settings import Settings, check_count
from .verdicts import Ellipsoids, Judge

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
        _check_shape(*X.shape)
        check_count("n_clusters", self.n_clusters)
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
        groups = groups.take(order).overruled(self.group_verdicts or {})
        model = model.reordered(order)

        judge = Judge.of(model, groups.outlying, self.space_, settings, len(X))
        scores, nearest, self.group_labels_ = judge.examine(X)
        if len(sample.rows) == len(search.sample.rows):
            self._follow_the_clusterer(model, groups, sample.positions, nearest)
        self._judge = judge._replace(cut=self._cut(scores))
        self._record_verdicts(scores / self._judge.cut, nearest)

        self.best_k_ = len(order)
        self.ellipsoids_ = self._judge.ellipsoids()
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
        return self._judge.examine(X)[0] / self._judge.cut

    # The tables are built on request, since a DataFrame costs as much as a round of the method.
    @property
    def criteria_(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict(self._criteria, orient="index").rename_axis("k")

    @property
    def groups_(self) -> pd.DataFrame:
        groups = self._groups
        sizes = np.bincount(self.group_labels_ + 1, minlength=self.best_k_ + 1)[1:]
        clusters = np.full(self.best_k_ + 1, -1)
        clusters[self.group_labels_[~self.is_outlier_]] = self.cluster_labels_[~self.is_outlier_]
        columns = {
            "size": sizes,
            "share": sizes / len(self.group_labels_),
            "main": groups.main,
            "distance": groups.to_main,
            "spread": groups.spreads,
            "outlying": groups.outlying,
            "why": groups.why,
            "cluster": np.where(groups.outlying, -1, clusters[:-1]),
        }
        return pd.DataFrame(columns).rename_axis("group")

    @property
    def group_distances_(self) -> pd.DataFrame:
        return pd.DataFrame(self._groups.distances).rename_axis(index="rows of", columns="from")


def seed_from(random_state: Any) -> int:
    """Return a whole number that stands for any of scikit-learn's kinds of `random_state`."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _check_shape(n_rows: int, n_columns: int) -> None:
    if n_rows > MAX_ROWS:
        raise ValueError(
            f"ClusterMahalanobis takes up to {MAX_ROWS:,} rows, and this table has {n_rows:,}. "
            "Fit a sample, or pass a Dask DataFrame to `detect`."
        )
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"ClusterMahalanobis takes up to {MAX_COLUMNS} columns, and this table has "
            f"{n_columns:,}. Pass fewer `columns`, or use ThresholdGraph."
        )
    if n_rows < smallest_cluster(n_columns):
        # scikit-learn's checks look for these words when a single row is refused.
        count = "1 sample" if n_rows == 1 else n_rows
        raise ValueError(
            f"ClusterMahalanobis needs at least {smallest_cluster(n_columns)} rows for {n_columns} "
            f"column{'s' * (n_columns > 1)}, and this table has {count}. Pass fewer `columns`, "
            "or use ThresholdGraph."
        )


def _rounds(model: Model, positions: Ints) -> list[Round]:
    rounds = []
    gone = np.arange(0)
    for clusters, out in model.history:
        removed = np.sort(positions[np.setdiff1d(out, gone, assume_unique=True)])
        rounds.append(Round(Ellipsoids.of(clusters.gaussians, clusters.limits), removed))
        gone = out
    return rounds
