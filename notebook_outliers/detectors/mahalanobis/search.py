"""Take every k through steps 1 to 3, and keep the best model found for each."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask
from ..._numeric.gaussians import mean_and_covariance, squared_distances
from ...cluster.mixture import MixtureSplitter
from ...cluster.splitters import ForeignSplitter, KMeansSplitter, MedoidSplitter, Splitter
from ...covariance import MCD
from ..shared_work import SharedWork
from .criteria import criteria_of
from .estimation import Estimation
from .rounds import Model, run_rounds, smallest_cluster
from .sample import Sample
from .settings import Settings

# Each further range of k is tried only while the best k is at the top of the last.
_RANGE_TOPS = (6, 12, 20)
_CORE_STARTS = 40
# A little past the breakdown point of the MCD, so that strays may come on top of a masked group.
_MOST_REMOVED = 0.28
# A log pulls outliers in along with the tail, so it has to be clearly better.
_CLEAR_GAIN = 15
# Gain per row: about that of one log-normal column with a sigma of 0.7.
_STRONG_SKEW = 0.35


class Candidate(NamedTuple):
    """A model with its criteria."""

    model: Model
    criteria: dict[str, float]


class Search:
    """The best model for each k, on one sample in one set of coordinates."""

    def __init__(self, sample: Sample, settings: Settings, shared: SharedWork) -> None:
        self.sample = sample
        self.settings = settings
        self.candidates: dict[int, Candidate] = {}
        self.top = 0  # the largest k tried
        self.is_skewed = False  # whether strong skew had to be left as it is
        self.n_distinct = sample.count_distinct()
        n_rows, n_columns = sample.rows.shape
        self.most_clusters = min(self.n_distinct, n_rows // smallest_cluster(n_columns))
        self._estimation = _estimation(sample, settings)
        self._shared = shared
        # Step 1 depends on few of the settings, so a new alpha or estimator does not repeat it.
        self._split_key = (*settings.of_step_1, *sample.space.logs)
        self._splitter = shared.get(
            self._split_key, lambda: _splitter(sample, settings, self._estimation.variance_floor)
        )
        self._everyone = np.ones(n_rows, dtype=bool)

    @property
    def best_k(self) -> int:
        """The k of the smallest criterion."""
        return min(self.candidates, key=lambda k: self.rank(self.candidates[k]))

    @property
    def best(self) -> Candidate:
        """The candidate of the smallest criterion."""
        return self.candidates[self.best_k]

    def try_range(self, low: int, high: int) -> None:
        """Try each k from `low` to `high`."""
        counts = np.arange(low, min(high, self.most_clusters) + 1)
        if not len(counts):
            return
        self.top = int(counts[-1])
        partitions = self._first_partitions(counts)
        if low == 1 and (partitions[0] < 0).any():
            partitions.append(np.zeros_like(partitions[0]))
        self._keep(self._settle(partitions, self._splitter))
        # A mixture that does better with more clusters has already split off what masks one.
        if low == 1 and (self.best_k == 1 or self.settings.clusterer != "gmm"):
            self._keep(self._from_one_core())

    def challenge_best(self) -> None:
        """Restart the best model with fewer rows, in case it is masked, and with all rows."""
        if self.settings.covariance != "auto" or self.best_k == 1:
            return
        labels, sizes = self.best.model.labels, self.best.model.clusters.sizes
        # A mixture's noise component guards its large clusters. A small one may be a clump of
        # outliers, padded with good rows.
        doubtful = (sizes < sizes.max() / 2) | (self.settings.clusterer != "gmm")
        partitions = []
        if doubtful.any():
            partitions += [
                self._cores(labels, doubtful),
                np.where(labels == sizes.argmin(), -1, labels),
            ]
        if (labels < 0).any():
            partitions.append(self.best.model.completed_labels())
        if partitions:
            self._keep(self._settle(partitions, None))

    def candidate_for(self, k: int) -> Candidate:
        """Return the model with `k` clusters, or with as many as can be large enough."""
        k = min(k, self.most_clusters)
        found = dict(self.candidates)
        if k == 1 < self.best_k:
            return min(found[1], self._from_one_core().get(1, found[1]), key=self.rank)
        if k > self.top:
            found = self._settle(self._first_partitions(np.array([k])), self._splitter) | found
        if k not in found:
            # The clusterer spent a cluster on a few stray rows, so halve large clusters instead.
            labels = found[max(count for count in found if count < k)].model.labels
            found = self._settle([_halve_until(k, labels, self.sample.Z)], None) | found
        return found[max(count for count in found if count <= k)]

    def _first_partitions(self, counts: Ints) -> list[Ints]:
        key = (self._split_key, *counts.tolist())
        return list(self._shared.get(key, lambda: self._splitter.split(counts, self._everyone)))

    def _settle(self, partitions: list[Ints], splitter: Splitter | None) -> dict[int, Candidate]:
        found = [
            Candidate(
                model,
                criteria_of(
                    model, self.sample, self._estimation.variance_floor, self.settings.as_published
                ),
            )
            for model in run_rounds(np.array(partitions), self._estimation, splitter)
        ]
        worst_first = sorted(found, key=self.rank, reverse=True)
        return {len(candidate.model.clusters.sizes): candidate for candidate in worst_first}

    def _keep(self, found: dict[int, Candidate]) -> None:
        for k, candidate in found.items():
            self.candidates[k] = min(self.candidates.get(k, candidate), candidate, key=self.rank)

    def rank(self, candidate: Candidate) -> tuple[bool, float]:
        """Order by the criterion, but put last the models that remove rows wholesale."""
        removed = 1 - candidate.model.clusters.sizes.sum() / len(self._everyone)
        wholesale = removed > _MOST_REMOVED and not self.settings.as_published
        return wholesale, candidate.criteria[self.settings.criterion]

    def _from_one_core(self) -> dict[int, Candidate]:
        """Return the model of one cluster that grows from the MCD subset of all rows."""
        if self.settings.covariance != "auto":
            return {}
        as_one = np.zeros(len(self._everyone), dtype=int)
        return self._settle([self._cores(as_one, np.array([True]))], None)

    def _cores(self, labels: Ints, chosen: Mask) -> Ints:
        """Return the labels with each chosen cluster cut down to its MCD subset."""
        mcd = MCD(n_starts=_CORE_STARTS, random_state=self.settings.seed)
        cores = labels.copy()
        for cluster in np.flatnonzero(chosen):
            rows = np.flatnonzero(labels == cluster)
            Z = self.sample.Z[rows]
            distances = squared_distances(Z, *mean_and_covariance(Z[mcd.subset(Z)]))
            n_kept = max(mcd.subset_size(*Z.shape), smallest_cluster(Z.shape[1]))
            cores[rows[np.argsort(distances, kind="stable")[n_kept:]]] = -1
        return cores


def run_search(sample: Sample, settings: Settings, shared: SharedWork) -> Search:
    """Search the plain columns and, where some look skewed, the straightened ones too."""
    tops = _RANGE_TOPS if settings.max_clusters == "auto" else (int(settings.max_clusters),)
    search = Search(sample, settings, shared)
    search.try_range(1, tops[0])
    if settings.shape == "auto":
        search = _straightened_if_better(search, shared)
    for tried, top in pairwise(tops):
        if search.best_k < tried:
            break
        search.try_range(tried + 1, top)
    search.challenge_best()
    return search


def _straightened_if_better(search: Search, shared: SharedWork) -> Search:
    sample = search.sample
    logs, gain = sample.promising_logs(search.best.model)
    if not logs:
        return search
    bent = Search(sample.in_space(replace(sample.space, logs=logs)), search.settings, shared)
    bent.try_range(1, search.top)
    wholesale, value = bent.rank(bent.best)
    if (wholesale, value + min(_CLEAR_GAIN, len(sample.rows) / 10)) < search.rank(search.best):
        return bent
    # Logarithms would break a relation such as total = a + b, which is worth more than they are.
    search.is_skewed = gain > _STRONG_SKEW
    return search


def polish(model: Model, sample: Sample, settings: Settings) -> Model:
    """Estimate a model's clusters again on a larger sample."""
    distances = model.clusters.gaussians.squared_distances(sample.Z)
    labels = model.clusters.likeliest(distances)
    labels[(distances > model.clusters.limits[:, None]).all(axis=0)] = -1
    return run_rounds(labels[None], _estimation(sample, settings), None)[0]


def _estimation(sample: Sample, settings: Settings) -> Estimation:
    # The paper has no floor on variances, so it keeps only enough to avoid dividing by zero.
    variance_floor = (
        np.full_like(sample.variance_floor, 1e-12)
        if settings.as_published
        else sample.variance_floor
    )
    return Estimation(
        sample.Z,
        variance_floor,
        settings.covariance,
        settings.alpha,
        sample.n_table_rows,
        settings.as_published,
        settings.seed,
    )


def _splitter(sample: Sample, settings: Settings, variance_floor: Floats) -> Splitter:
    if settings.clusterer == "gmm":
        return MixtureSplitter(sample.Z, settings.seed, variance_floor, settings.with_noise)
    rows = sample.Z if settings.scale else sample.Z * sample.space.scale
    if settings.clusterer == "kmeans":
        return KMeansSplitter(rows, settings.seed)
    if settings.clusterer == "pam":
        return MedoidSplitter(rows, settings.seed)
    return ForeignSplitter(rows, settings.seed, settings.clusterer)


def _halve_until(k: int, labels: Ints, Z: Floats) -> Ints:
    """Cut the largest cluster across its longest axis until there are `k`."""
    labels = labels.copy()
    for new in range(labels.max() + 1, k):
        rows = np.flatnonzero(labels == np.bincount(labels[labels >= 0]).argmax())
        deviations = Z[rows] - Z[rows].mean(axis=0)
        along = deviations @ np.linalg.eigh(deviations.T @ deviations)[1][:, -1]
        along *= np.sign(along[0]) or 1
        labels[rows[along > np.median(along)]] = new
    return labels
