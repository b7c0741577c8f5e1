"""Step 2: location, scatter and limits for a batch of clusters."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._numeric.arrays import Floats, Ints, Mask, row_blocks
from ..._numeric.gaussians import Gaussians
from ..._numeric.limits import chi_square_limit, member_limit, newcomer_limit, per_row_level
from ...covariance import MCD, OGK
from ...covariance.base import CovarianceEstimator
from ..shared_work import SharedWork


class Clusters(NamedTuple):
    """Estimated clusters, with limits on the squared distance from each."""

    gaussians: Gaussians
    sizes: Ints
    dimensions: Floats  # the columns, less those along which the cluster is flat
    limits: Floats
    member_limits: Floats  # for the cluster's own rows, which pulled the estimate towards them

    def take(self, chosen: slice | Ints | Mask) -> "Clusters":
        """Return the clusters at `chosen`."""
        return Clusters(self.gaussians[chosen], *(values[chosen] for values in self[1:]))

    def likeliest(self, distances: Floats) -> Ints:
        """Return the likeliest cluster of each row, given squared distances (clusters, n)."""
        handicaps = self.gaussians.log_determinants - 2 * np.log(self.sizes)
        return (distances + handicaps[:, None]).argmin(axis=0)


@dataclass(frozen=True)
class Estimation:
    """How clusters of the standardised rows `Z` are estimated and tested."""

    Z: Floats
    variance_floor: Floats
    covariance: Any
    alpha: float
    n_table_rows: int
    as_published: bool
    seed: int
    memo: SharedWork = field(default_factory=SharedWork)

    def __call__(self, members: Mask) -> Clusters:
        """Estimate one cluster for each line of `members`."""
        sizes = members.sum(axis=1)
        estimator = self._estimator()
        if estimator is None:
            centres, covariances = self._classical(members, sizes)
        else:
            estimates = [self._remembered(estimator, rows) for rows in members]
            centres, covariances = map(np.array, zip(*estimates, strict=True))
        gaussians = Gaussians.of(centres, covariances, self.variance_floor)
        n_flat = np.floor(gaussians.share_of(self.variance_floor) + 0.01)
        dimensions = np.maximum(self.Z.shape[1] - n_flat, 1)
        return Clusters(gaussians, sizes, dimensions, *self._limits(estimator, sizes, dimensions))

    def _estimator(self) -> Any:
        if not isinstance(self.covariance, str):
            return self.covariance
        # A search fits dozens of clusters. In many columns a random start costs much and is seldom
        # clean, and fewer starts err on the safe side of the simulated limits.
        n_starts = int(np.clip(12_500 / self.Z.shape[1] ** 2, 20, 500))
        mcd = MCD(n_starts=n_starts, random_state=self.seed)
        return {"mcd": mcd, "ogk": OGK()}.get(self.covariance)

    def _classical(self, members: Mask, sizes: Ints) -> tuple[Floats, Floats]:
        weights = members.astype(float)
        centres = weights @ self.Z / sizes[:, None]
        scatters = 0.0
        for rows in row_blocks(len(self.Z), centres.size):
            deviations = np.ascontiguousarray(self.Z[rows].T) - centres[:, :, None]
            deviations *= weights[:, None, rows]
            scatters += deviations @ deviations.mT
        return centres, scatters / (sizes - 1)[:, None, None]

    def _remembered(self, estimator: Any, rows: Mask) -> tuple[Floats, Floats]:
        """Fit once for each set of rows: most clusters recur from round to round and k to k."""

        def fit() -> tuple[Floats, Floats]:
            if isinstance(estimator, CovarianceEstimator):
                return estimator.estimate(self.Z[rows])[:2]
            foreign = clone(estimator)
            if foreign.get_params().get("random_state", 0) is None:
                foreign.set_params(random_state=self.seed)
            foreign.fit(self.Z[rows])
            return foreign.location_, foreign.covariance_

        return self.memo.get(np.packbits(rows).tobytes(), fit)

    def _limits(self, estimator: Any, sizes: Ints, dimensions: Floats) -> tuple[Floats, Floats]:
        # The paper spends alpha on each cluster; the default spends it once, on the whole table.
        n_tested = (
            sizes * (self.n_table_rows / len(self.Z)) if self.as_published else self.n_table_rows
        )
        levels = per_row_level(self.alpha, n_tested)
        if isinstance(estimator, MCD | OGK):
            alphas = -np.expm1(sizes * np.log1p(-levels))
            shapes = zip(sizes.tolist(), dimensions.astype(int).tolist(), alphas, strict=True)
            limits = np.array([estimator.limit_for(*shape) for shape in shapes])
        elif self.as_published:
            limits = chi_square_limit(levels, dimensions)
        else:
            limits = newcomer_limit(levels, sizes, dimensions)
            if estimator is None:
                return limits, member_limit(levels, sizes, dimensions)
        return limits, limits
