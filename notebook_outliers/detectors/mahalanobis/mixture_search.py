"""The default search: a robust mixture chooses k, and only that k takes steps 2 and 3."""

import numpy as np

from ..._numeric.arrays import Floats, Ints
from ..._numeric.seeding import squared_gaps
from ...cluster.student_mixture import Partition, StudentMixtures
from .criteria import criteria_from
from .estimation import Estimation
from .groups import MAIN_SHARE
from .rounds import Model, calibrated_rounds, one_cluster, without_small_clusters
from .sample import SEARCH_ROWS, Sample
from .search import Candidate, Search
from .settings import Settings


class MixtureSearch(Search[Partition]):
    """Candidates from mixtures of Student laws with noise."""

    def __init__(self, sample: Sample, settings: Settings) -> None:
        super().__init__(sample, SEARCH_ROWS, settings)
        columns = self.head.is_clustered
        self._mixtures = StudentMixtures(
            self.head.filled[:, columns], sample.variance_floor[columns]
        )
        self.least = self._mixtures.least
        self._log_jacobian = sample.log_jacobian(np.where(columns, self.head.filled, np.nan))
        self._n_logs = int(columns[list(sample.space.logs)].sum())

    def model_of(self, candidate: Candidate[Partition]) -> Model:
        labels = candidate.labels
        if self.sample is not self.head:
            Z = self.sample.filled[:, self.head.is_clustered]
            labels = self._mixtures.extended(candidate.fit, Z)
            # A component that was too small in the search has only borrowed its shape.
            large = np.unique(candidate.fit.mixture.labels()[0][candidate.labels >= 0])
            labels[~np.isin(labels, large)] = -1
        estimation = Estimation(self.sample, self.settings)
        is_k_limited = candidate is not self.best or candidate.n_tried == self.top
        n_noise = np.count_nonzero(candidate.fit.mixture.labels() < 0)
        is_noise_main = n_noise >= max(MAIN_SHARE * len(candidate.labels), self.least)
        if candidate.has_broken_down or (is_k_limited and is_noise_main):
            # With too few components the noise takes whole clusters, and those are not outliers.
            labels = _completed(labels, self.sample.filled)
        return calibrated_rounds(labels, estimation, None, self.least) or one_cluster(estimation)

    def try_like(self, other: Search[Partition]) -> None:
        # Starting from its partitions is quicker, and neither scale then wins by a lucky start.
        partitions = self._mixtures.refit([one.fit for one in other.candidates.values()])
        self.top, self.candidates = other.top, self._best_by_k(self._candidates(partitions))
        # A logarithm distorts separate clusters, and may have joined two of them or cut one.
        if (k := max(self.best_k, other.best_k)) > 1:
            fresh = self._mixtures.of_tree(np.arange(1, min(k + 1, self.top) + 1))
            self.candidates = self._best_by_k([*self.candidates.values(), *self._candidates(fresh)])

    def _try(self, counts: Ints) -> list[Candidate[Partition]]:
        if counts[-1] == self.most_clusters < self.head.n_distinct:
            # A short table has no room for another cluster, but may have for a clump.
            counts = np.append(counts, counts[-1] + 1)
        return self._candidates(self._mixtures.fit(counts))

    def _candidates(self, partitions: list[Partition]) -> list[Candidate[Partition]]:
        return [self._candidate(one, one.mixture.labels()[0]) for one in partitions]

    def _from_labels(self, labels: Ints) -> list[Candidate[Partition]]:
        return [self._candidate(self._mixtures.of_labels(labels), labels)]

    def _candidate(self, partition: Partition, labels: Ints) -> Candidate[Partition]:
        labels = without_small_clusters(labels, self.least)
        labels = labels if labels.max() >= 0 else np.zeros_like(labels)
        deviance = partition.deviance - 2 * self._log_jacobian
        criteria = criteria_from(deviance, partition.n_parameters + self._n_logs, len(labels))
        return Candidate(labels, criteria, int(partition.mixture.n_components[0]), partition)


def _completed(labels: Ints, Z: Floats) -> Ints:
    """Return the labels with each row that has none in the cluster of the nearest centre."""
    numbers = np.unique(labels[labels >= 0])
    if not len(numbers):
        return np.zeros_like(labels)
    centres = np.array([Z[labels == number].mean(axis=0) for number in numbers])
    return np.where(labels < 0, numbers[squared_gaps(Z, centres).argmin(axis=0)], labels)
