"""The paper's search: every k takes steps 1 to 3, and the criterion judges where they end."""

from collections.abc import Iterable

import numpy as np

from ..._numeric.arrays import Ints
from ..._numeric.likelihood import smallest_cluster
from ...cluster.mixture import MixtureSplitter
from ...cluster.splitters import ForeignSplitter, KMeansSplitter, MedoidSplitter, Splitter
from ...cluster.student_mixture import StudentSplitter
from ...covariance import MCD
from ..shared_work import SharedWork
from .criteria import criteria_of
from .estimation import Estimation
from .rounds import Model, calibrated_rounds, one_cluster, paper_rounds
from .sample import SEARCH_ROWS, Sample
from .search import Candidate, Search
from .settings import Settings

# Every cluster has a covariance of its own here, so a wide table needs a longer sample.
_ROWS_PER_COLUMN = 20
# An MCD subset only starts the rounds, so it need not be the very best.
_CORE_STARTS = 40


class RoundsSearch(Search[Model]):
    """Candidates from any clusterer, estimator and rules."""

    def __init__(self, sample: Sample, settings: Settings, shared: SharedWork) -> None:
        n_columns = sample.rows.shape[1]
        super().__init__(sample, max(SEARCH_ROWS, _ROWS_PER_COLUMN * n_columns), settings)
        self.least = smallest_cluster(n_columns)
        self._estimation = Estimation(self.head, settings)
        self._shared = shared
        # Step 1 depends on few of the settings, so a new alpha or estimator does not repeat it.
        self._split_key = (*settings.of_step_1, *sample.space.logs)
        self._splitter = shared.get(self._split_key, lambda: _splitter(self._estimation))

    def model_of(self, candidate: Candidate[Model]) -> Model:
        if self.sample is self.head:
            return candidate.fit
        clusters = candidate.fit.clusters
        distances = clusters.gaussians.squared_distances(self.sample.filled)
        handicaps = clusters.gaussians.log_determinants - 2 * np.log(clusters.sizes)
        labels = (distances + handicaps[:, None]).argmin(axis=0)
        labels[(distances > clusters.limits[:, :1]).all(axis=0)] = -1
        estimation = Estimation(self.sample, self.settings)
        return self._rounds(labels, estimation, None) or one_cluster(estimation)

    def _try(self, counts: Ints) -> list[Candidate[Model]]:
        everyone = np.ones(len(self.head.rows), dtype=bool)
        key = (self._split_key, *counts.tolist())
        partitions = self._shared.get(key, lambda: self._splitter.split(counts, everyone))
        found = self._settled(partitions) or self._candidates([one_cluster(self._estimation)])
        if self.settings.covariance == "auto":
            # Outliers may mask themselves in the best partition, and above all in a single cluster.
            best = min(found, key=self.rank)
            doubted = [one for one in found if one is best or one.n_tried == 1]
            found += self._settled([self._cores(one.labels) for one in doubted])
        return found

    def _settled(self, partitions: Iterable[Ints]) -> list[Candidate[Model]]:
        estimation, splitter = self._estimation, self._splitter
        return self._candidates([self._rounds(one, estimation, splitter) for one in partitions])

    def _from_labels(self, labels: Ints) -> list[Candidate[Model]]:
        return self._candidates([self._rounds(labels, self._estimation, None)])

    def _rounds(
        self, labels: Ints, estimation: Estimation, splitter: Splitter | None
    ) -> Model | None:
        if self.settings.as_published:
            return paper_rounds(labels, estimation, splitter)
        return calibrated_rounds(labels, estimation, splitter, self.least)

    def _candidates(self, models: list[Model | None]) -> list[Candidate[Model]]:
        return [
            Candidate(m.labels, criteria_of(m, self._estimation), len(m.distances), m)
            for m in models
            if m
        ]

    def _cores(self, labels: Ints) -> Ints:
        """Return the labels with each cluster cut down to its MCD subset, in case it is masked."""
        mcd = MCD(n_starts=_CORE_STARTS, random_state=self.settings.seed)
        cores = np.full_like(labels, -1)
        for cluster in np.flatnonzero(np.bincount(labels + 1)[1:] >= self.least):
            rows = np.flatnonzero(labels == cluster)
            cores[rows[mcd.subset(self.head.filled[rows])]] = cluster
        return cores


def _splitter(estimation: Estimation) -> Splitter:
    sample, settings = estimation.sample, estimation.settings
    columns = sample.is_clustered
    rows = sample.filled.compress(columns, axis=1)
    if settings.clusterer == "gmm" and settings.with_noise:
        return StudentSplitter(rows, estimation.variance_floor[columns])
    if settings.clusterer == "gmm":
        return MixtureSplitter(rows, settings.seed, estimation.variance_floor[columns])
    rows = rows if settings.scale else rows * sample.space.scale[columns]
    if settings.clusterer == "kmeans":
        return KMeansSplitter(rows, settings.seed)
    if settings.clusterer == "pam":
        return MedoidSplitter(rows, settings.seed)
    return ForeignSplitter(rows, settings.seed, settings.clusterer)
