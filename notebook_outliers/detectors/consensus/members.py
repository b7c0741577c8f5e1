"""The members of `Consensus`: four views of how far out each row is."""

from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask, row_blocks
from ..._numeric.gaussians import Gaussians
from ..._numeric.progress import checkpoint
from ...covariance import MCD
from ..mahalanobis.groups import ALIKE, WIDE, judge_groups
from ..mahalanobis.rounds import Model
from ..mahalanobis.sample import Sample
from ..mahalanobis.search import Search
from ..threshold_graph import LinkedRows

_CLUSTER_SHARES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 4])
# Shares of a column's variance added to the MCD scatter, so that no thin direction rules a view.
_SHRINKAGE, _WHITENING_FLOOR = 0.1, 0.01
_NESTED = 0.8


class Panel(NamedTuple):
    """The fitted members."""

    sample: Sample
    populations: Gaussians
    main_clusters: list[Gaussians]  # for each k
    whitener: Floats
    graphs: tuple[LinkedRows, LinkedRows]
    sizes: list[int]

    @classmethod
    def convene(cls, sample: Sample, search: Search) -> "Panel":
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

        top = min(search.top, max(search.best_k, 6))
        models = [search.candidate_for(k).model for k in range(min(2, top), top + 1)]
        main_clusters = [model.clusters.gaussians[_leading(model, sample)] for model in models]
        graphs = LinkedRows(Z, False, None), LinkedRows(Z @ whitener, False, None)
        # A cluster size beyond a whole population would make all its rows look odd.
        sizes = np.clip(_CLUSTER_SHARES * len(Z), 3, max(counts.min() / 2, 3)).astype(int).tolist()
        return cls(sample, populations, main_clusters, whitener, graphs, sizes)

    def views(self, X: Floats) -> Floats:
        """Return a squared distance for each row in each of the four views, (n, 4)."""
        views = np.empty((len(X), 4))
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


def looks_clean(search: Search, flagged: Mask) -> bool:
    """Return whether ordinary normal clusters hold all unflagged rows, or all but one."""
    model = search.best.model
    groups = judge_groups(model, search.sample.n_table_rows)
    much_wider = (groups.spreads > WIDE * groups.spreads[:, None]) & ~groups.outlying
    if (much_wider & (model.overlaps() > _NESTED)).any():
        # A tight cluster inside a much wider one is a core and its tail, however large the tail.
        return False
    # A minor cluster that is wider than the main ones, or one of a chain, is covering a tail.
    ordinary = ~groups.outlying & (groups.spreads < ALIKE) & ~model.in_chain(~groups.outlying)
    ordinary[_leading(model, search.sample)] = True
    beyond = model.distances[ordinary] > model.clusters.limits[ordinary, None]
    return int(np.count_nonzero(beyond.all(axis=0) & ~flagged[search.sample.positions])) <= 1
