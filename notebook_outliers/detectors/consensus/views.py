"""The three views of how far out a row is."""

import numpy as np

from ..._numeric.arrays import Floats
from ..._numeric.columns import canonical_sample, profile_columns
from ..._numeric.progress import checkpoint
from ..._numeric.space import ColumnSpace
from ..result import DetectorResult
from ..threshold_graph import LinkedRows
from .populations import Populations

# Twice as many rank the rows of long tables no better.
_SAMPLE_ROWS = 4000
# The search for nearest rows pays a fixed price for each call, so its blocks are large.
_CELLS_AT_ONCE = 2**21
_CLUSTER_SHARES = np.array([1 / 100, 1 / 30, 1 / 10, 1 / 4])


class Views:
    """Populations and two threshold graphs, fitted to the rows that `verdicts` does not flag.

    Leaving those out keeps a clump of outliers from vouching for its own rows.
    """

    def __init__(self, X: Floats, verdicts: DetectorResult, seed: int) -> None:
        profile = profile_columns(X)
        # A logarithm would pull in the very tails that the ranking should order.
        self._space = ColumnSpace(profile.centre, profile.scale)
        sample = canonical_sample(X, profile, _SAMPLE_ROWS, seed)
        self.n_sampled = len(sample)
        sample = sample[~verdicts.is_outlier[sample]]
        Z = self._space.transform(X[sample])
        self._populations = populations = Populations.fit(
            Z, verdicts.nearest_cluster[sample], profile.variance_floor, len(X), seed
        )
        # A cluster size beyond a whole population would make all its rows look odd.
        most = max(populations.sizes.min() / 2, 3)
        self._sizes = np.clip(_CLUSTER_SHARES * len(Z), 3, most).clip(max=len(Z)).astype(int)
        self._graphs = [LinkedRows(rows, False, None) for rows in (Z, Z @ populations.whitener)]

    def measure(self, X: Floats) -> tuple[Floats, Floats]:
        """Return each row's squared distance in each view, shape (n, 3), and over its limit."""
        squared, over_limit = np.empty((len(X), 3)), np.empty(len(X))
        populations = self._populations
        equal_weights = np.full(len(self._sizes), 1 / len(self._sizes))
        step = _CELLS_AT_ONCE // X.shape[1]
        for rows in (slice(start, start + step) for start in range(0, len(X), step)):
            checkpoint("Scoring rows", rows.start / len(X))
            Z = self._space.transform(X[rows])
            distances = populations.gaussians.squared_distances(Z)
            squared[rows, 0] = distances.min(axis=0)
            over_limit[rows] = (distances / populations.limits[:, None]).min(axis=0)
            for view, points in enumerate((Z, Z @ populations.whitener)):
                heights = self._graphs[view].merge_heights(self._sizes.tolist(), points)
                squared[rows, view + 1] = np.exp(np.log(heights**2 + 1e-6) @ equal_weights)
        return squared, over_limit
