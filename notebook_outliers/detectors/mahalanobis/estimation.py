"""Step 2: the location, scatter and limits of each cluster."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..._numeric.arrays import Floats, Ints, Mask
from ..._numeric.gaps import completions, gaps_a_row
from ..._numeric.gaussians import Gaussians
from ..._numeric.likelihood import smallest_cluster
from ..._numeric.limits import chi_square_limit, member_limit, newcomer_limit, per_row_level
from ...covariance import MCD, OGK
from ...covariance.base import CovarianceEstimator
from ..shared_work import SharedWork
from .sample import Sample
from .settings import Settings


class Clusters(NamedTuple):
    """Estimated clusters, with limits on the squared distance from each.

    The limits have a column for each number of gaps that a row may have, from none up.
    """

    gaussians: Gaussians
    sizes: Floats
    dimensions: Floats  # the columns, less those along which the cluster is flat
    limits: Floats

    def take(self, chosen: Ints | Mask) -> "Clusters":
        """Return the clusters at `chosen`."""
        return Clusters(self.gaussians[chosen], *(values[chosen] for values in self[1:]))

    def joined(self, other: "Clusters") -> "Clusters":
        """Return these clusters and then the others."""
        pairs = zip(self[1:], other[1:], strict=True)
        return Clusters(self.gaussians.joined(other.gaussians), *map(np.concatenate, pairs))


def count_gaps(Z: Floats) -> Ints:
    """Return each row's number of gaps, or a single 0 that serves for all if there are none."""
    gaps = np.isnan(Z)
    return gaps_a_row(gaps) if gaps.any() else np.zeros(1, dtype=np.intp)


@dataclass(frozen=True)
class Estimation:
    """How the clusters of a sample are estimated and tested."""

    sample: Sample
    settings: Settings
    memo: SharedWork = field(default_factory=SharedWork)

    @cached_property
    def variance_floor(self) -> Floats:
        """The paper has no floor on variances, so it keeps only enough not to divide by zero."""
        floor = self.sample.variance_floor
        return np.full_like(floor, 1e-12) if self.settings.as_published else floor

    @cached_property
    def n_gaps(self) -> Ints:
        """See `count_gaps`."""
        return count_gaps(self.sample.Z)

    def estimate(self, labels: Ints, last: Gaussians | None = None) -> Clusters:
        """Estimate each cluster. Given the `last` estimates, gaps take one step of EM from them."""
        members = labels == np.arange(labels.max() + 1)[:, None]
        sizes = members.sum(axis=1)
        if self._estimator is None:
            centres, covariances = self._classical(members, last)
        else:
            centres, covariances = map(np.array, zip(*map(self._robust, members), strict=True))
        if (short := sizes < smallest_cluster(centres.shape[1])).any():
            covariances[short] = np.average(covariances, axis=0, weights=sizes - 1)
        gaussians = Gaussians.of(centres, covariances, self.variance_floor)
        n_flat = np.floor(gaussians.share_of(self.variance_floor) + 0.01)
        dimensions = np.maximum(centres.shape[1] - n_flat, 1)
        limits = self.limits(sizes, dimensions, self.n_gaps.max())
        return Clusters(gaussians, sizes, dimensions, limits)

    def has_converged(self, last: Gaussians | None, new: Gaussians) -> bool:
        """Return whether EM for the gaps has moved each estimate by less than its own noise."""
        if self._estimator is not None or not self.n_gaps.any():
            return True
        if last is None or len(last) != len(new):
            return False
        n_rows, n_columns = self.sample.Z.shape
        moves = np.abs(last.log_determinants - new.log_determinants)
        return moves.max() < np.sqrt(n_columns / n_rows)

    def ratios(self, clusters: Clusters, distances: Floats, labels: Ints) -> Floats:
        """Return the squared distances of the sample's rows over their limits, (clusters, n)."""
        limits = clusters.limits[:, self.n_gaps]
        if self._estimator is None and not self.settings.as_published:
            # A cluster's own rows have pulled the estimate towards them.
            sizes, dimensions = clusters.sizes, clusters.dimensions
            own = self.limits(sizes, dimensions, self.n_gaps.max(), member_limit)[:, self.n_gaps]
            limits = np.where(labels == np.arange(len(limits))[:, None], own, limits)
        return distances / limits

    def limits(
        self, sizes: Floats, dimensions: Floats, most_gaps: int, law: Any = newcomer_limit
    ) -> Floats:
        """Return each cluster's limit for rows with 0 to `most_gaps` gaps."""
        n_rows, n_columns = self.sample.Z.shape
        short = sizes < smallest_cluster(n_columns)
        freedoms = np.where(short, sizes.sum() - len(sizes), sizes - 1)[:, None]
        sizes = sizes[:, None]
        known = np.minimum(dimensions[:, None], np.maximum(n_columns - np.arange(most_gaps + 1), 1))
        # The paper spends alpha on each cluster; the default spends it once, on the whole table.
        shares = sizes / n_rows if self.settings.as_published else 1
        levels = per_row_level(self.settings.alpha, shares * self.sample.n_table_rows)
        if isinstance(self._estimator, MCD | OGK):
            alphas = -np.expm1(sizes * np.log1p(-levels))
            limit_for = np.vectorize(self._estimator.limit_for, otypes=[float])
            return limit_for(sizes, known.astype(int), alphas)
        if self.settings.as_published:
            return chi_square_limit(levels, known)
        return law(levels, sizes, freedoms, known)

    @cached_property
    def _estimator(self) -> Any:
        if not isinstance(covariance := self.settings.covariance, str):
            return covariance
        # A search fits dozens of clusters. In many columns a random start costs much and is seldom
        # clean, and fewer starts err on the safe side of the simulated limits.
        n_starts = int(np.clip(12_500 / self.sample.Z.shape[1] ** 2, 20, 500))
        mcd = MCD(n_starts=n_starts, random_state=self.settings.seed)
        return {"mcd": mcd, "ogk": OGK()}.get(covariance)

    def _classical(self, members: Mask, last: Gaussians | None) -> tuple[Floats, Floats]:
        n_columns = self.sample.Z.shape[1]
        scatters = np.zeros((len(members), n_columns, n_columns))
        if last is not None and len(last) == len(members) and self.n_gaps.any():
            Z = self._expected(members, last, scatters)
        else:
            Z = self.sample.filled
        centres = np.empty((len(members), n_columns))
        for cluster, rows in enumerate(members):
            deviations = Z.compress(rows, axis=0)
            centres[cluster] = np.ones(len(deviations)) @ deviations / len(deviations)
            deviations -= centres[cluster]
            scatters[cluster] += deviations.T @ deviations
        return centres, scatters / np.maximum(members.sum(axis=1) - 1, 1)[:, None, None]

    def _expected(self, members: Mask, last: Gaussians, scatters: Floats) -> Floats:
        """Return the rows with expected values in their gaps, and add their doubt to `scatters`."""
        Z = self.sample.Z.copy()
        labels, gaps = members.argmax(axis=0), np.isnan(Z) & members.max(axis=0)[:, None]
        for part in completions(last.centres, last.whiteners, self.sample.Z, gaps):
            own = labels[part.rows], np.arange(len(part.rows))
            Z[part.rows] = last.centres[own[0]] + part.deviations[own]
            cells = own[0][:, None, None], part.columns[:, :, None], part.columns[:, None]
            np.add.at(scatters, cells, part.covariances[own])
        # The floor is added to the estimate again, and must not pile up from round to round.
        piled = members.astype(float) @ gaps * self.variance_floor
        shares = np.maximum(1 - piled / (np.einsum("bii->bi", scatters) + 1e-300), 0)
        scatters *= np.sqrt(shares[:, :, None] * shares[:, None])
        return Z

    def _robust(self, rows: Mask) -> tuple[Floats, Floats]:
        """Fit once for each set of rows: most clusters recur from round to round and k to k."""

        def fit() -> tuple[Floats, Floats]:
            if isinstance(self._estimator, CovarianceEstimator):
                return self._estimator.estimate(self.sample.filled[rows])[:2]
            foreign = clone(self._estimator)
            if foreign.get_params().get("random_state", 0) is None:
                foreign.set_params(random_state=self.settings.seed)
            foreign.fit(self.sample.filled[rows])
            return foreign.location_, foreign.covariance_

        return self.memo.get(np.packbits(rows).tobytes(), fit)
