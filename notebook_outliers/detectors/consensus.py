"""One verdict from both methods, over several k, estimators and cluster sizes."""

from typing import Any, NamedTuple

import numpy as np

from .._numeric.arrays import Floats, Ints, row_blocks
from .._numeric.gaussians import Gaussians
from .._numeric.progress import checkpoint
from ..covariance import MCD
from .base import Detector
from .cluster_mahalanobis import ClusterMahalanobis, seed_from
from .mahalanobis.groups import judge_groups
from .mahalanobis.rounds import Model
from .mahalanobis.sample import Sample
from .mahalanobis.search import Search
from .shared_work import SharedWork
from .threshold_graph import LinkedRows

# The weights of the four views, in the order of `_Panel.views`.
WEIGHTS = np.array([4, 1, 2, 2]) / 9
# How many upper half-spreads of the log score lie between its median and the fence.
FENCE = 3.3
_CLUSTER_SHARES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 4])
# Shares of a column's variance added to the MCD scatter, so that no thin direction rules a view.
_SHRINKAGE, _WHITENING_FLOOR = 0.1, 0.01


class Consensus(Detector):
    """Rank rows by what both methods say under many settings, and flag with no contamination rate.

    The score is a weighted mean of four views, each relative to its median: the MCD distance from
    the nearest population, the distance from the main clusters averaged over k, and the threshold
    graph's level averaged over four cluster sizes, in standardised and in whitened columns.

    Rows that `ClusterMahalanobis` flags are flagged. If the table is more than a clean mixture of
    normal clusters, so are the rows whose score is beyond a boxplot fence.

    Parameters
    ----------
    contamination : float or "auto"
        A share of rows to flag, in place of the fence.
    random_state : int, RandomState or None

    Attributes
    ----------
    mahalanobis_ : ClusterMahalanobis
        The fitted member whose clusters label the rows.
    views_ : ndarray, shape (n_rows, 4)
        Each row's squared distance in each view, over the median of that view.
    """

    def __init__(self, *, contamination: float | str = "auto", random_state: Any = 0) -> None:
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: Floats, shared: SharedWork) -> None:
        seed = seed_from(self.random_state)
        self.mahalanobis_ = ClusterMahalanobis(random_state=seed).fit(X, shared=shared)
        self.space_ = self.mahalanobis_.space_

        # Straightened columns would pull in the very tails that the ranking should order.
        plain = ClusterMahalanobis(shape="normal", max_clusters=6, random_state=seed)
        sample, search = plain.search(X, shared)
        self._panel = shared.get(("panel", seed), lambda: _Panel.convene(sample, search))
        views = shared.get(("views", seed), lambda: self._panel.views(X))
        self._typical = _typical(views)
        self.views_ = views / self._typical
        combined = self.views_ @ WEIGHTS

        median, upper_quartile = np.quantile(combined, [0.5, 0.75]) + 1e-3
        self._fence = median * (upper_quartile / median) ** FENCE
        if _looks_clean(search):
            unflagged = combined[~self.mahalanobis_.is_outlier_]
            self._fence = max(self._fence, unflagged.max(initial=0) * 1.1)
            self.notes_.append(
                "The table looks like clean clusters, so only clear cases are flagged."
            )
        scores = self._with_clear_cases(combined, self.mahalanobis_.outlier_scores_)
        self._divisor = self._cut(scores)
        self._record_verdicts(scores / self._divisor, self.mahalanobis_.nearest_cluster_)
        if len(sample.rows) < len(X):
            self.notes_.append(
                f"The views were fitted to {len(sample.rows):,} random rows. "
                f"All {len(X):,} rows were scored."
            )

    def _score(self, X: Floats) -> Floats:
        combined = self._panel.views(X) / self._typical @ WEIGHTS
        return self._with_clear_cases(combined, -self.mahalanobis_.score_samples(X)) / self._divisor

    def _with_clear_cases(self, combined: Floats, mahalanobis: Floats) -> Floats:
        """Put the fence at 1, and lift what the calibrated method flags just above it, in order."""
        scores = np.sqrt(combined / self._fence)
        return np.where(mahalanobis > 1, np.maximum(scores, 1.001 + scores / 100), scores)


class _Panel(NamedTuple):
    """The fitted members."""

    sample: Sample
    populations: Gaussians
    main_clusters: list[Gaussians]  # for each k
    whitener: Floats
    graphs: tuple[LinkedRows, LinkedRows]
    sizes: list[int]

    @classmethod
    def convene(cls, sample: Sample, search: Search) -> "_Panel":
        Z = sample.Z
        labels = _population_labels(search.best.model, sample)
        counts = np.bincount(labels)
        mcd = MCD(random_state=search.settings.seed)
        estimates = [mcd.estimate(Z[labels == label])[:2] for label in range(len(counts))]
        centres, scatters = map(np.array, zip(*estimates, strict=True))
        variances = np.clip(Z, -5, 5).var(axis=0)
        populations = Gaussians.of(centres, scatters, sample.blur + _SHRINKAGE * variances)
        pooled = np.average(scatters, axis=0, weights=counts)[None]
        whitener = Gaussians.of(centres[:1], pooled, sample.blur + _WHITENING_FLOOR).whiteners[0].T

        models = [search.candidate_for(k).model for k in range(min(2, search.top), search.top + 1)]
        main_clusters = [model.clusters.gaussians[_leading(model, sample)] for model in models]
        graphs = LinkedRows(Z, False, None), LinkedRows(Z @ whitener, False, None)
        # A cluster size beyond a whole population would make all its rows look odd.
        sizes = np.clip(_CLUSTER_SHARES * len(Z), 3, max(counts.min() / 2, 3)).astype(int).tolist()
        return cls(sample, populations, main_clusters, whitener, graphs, sizes)

    def views(self, X: Floats) -> Floats:
        """Return a squared distance for each row in each of the four views, (n, 4)."""
        views = np.empty((len(X), len(WEIGHTS)))
        for rows in row_blocks(*X.shape):
            checkpoint("Scoring rows", rows.start / len(X))
            Z = self.sample.space.transform(X[rows])
            by_k = [clusters.squared_distances(Z).min(axis=0) for clusters in self.main_clusters]
            views[rows, 0] = self.populations.squared_distances(Z).min(axis=0)
            views[rows, 1] = _geometric_mean(np.transpose(by_k))
            views[rows, 2] = _geometric_mean(self.graphs[0].levels(self.sizes, Z) ** 2)
            views[rows, 3] = _geometric_mean(
                self.graphs[1].levels(self.sizes, Z @ self.whitener) ** 2
            )
        return views


def _geometric_mean(values: Floats) -> Floats:
    return np.exp(np.log(values + 1e-6).mean(axis=1))


def _typical(views: Floats) -> Floats:
    """Return each view's median, or more where most rows are identical and it would be zero."""
    median, high = np.quantile(views, [0.5, 0.9], axis=0)
    return np.maximum(median, high * 1e-3) + 1e-6


def _leading(model: Model, sample: Sample) -> Ints:
    """Return the main clusters, and the largest cluster of each other population that is kept."""
    groups = judge_groups(model, sample.n_table_rows)
    populations, sizes = model.populations(), model.clusters.sizes
    largest = (populations[:, None] == populations) * sizes
    return np.flatnonzero(groups.main | (~groups.outlying & (sizes >= largest.max(axis=1))))


def _population_labels(model: Model, sample: Sample) -> Ints:
    """Give every row of the sample, odd ones too, to the nearest population that is kept."""
    kept = np.flatnonzero(~judge_groups(model, sample.n_table_rows).outlying)
    clusters = model.clusters.take(kept)
    nearest = clusters.likeliest(clusters.gaussians.squared_distances(sample.Z))
    return np.unique(model.populations()[kept][nearest], return_inverse=True)[1]


def _looks_clean(search: Search) -> bool:
    """Return whether the leading normal clusters account for all rows but one at most."""
    model = search.best.model
    leading = _leading(model, search.sample)
    beyond = model.distances[leading] > model.clusters.limits[leading, None]
    return np.count_nonzero(beyond.all(axis=0)) <= 1
