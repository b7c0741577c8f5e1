"""The best partition found for each k, on a sample of the rows."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..._numeric.arrays import Floats, Ints
from .groups import MAIN_SHARE
from .rounds import Model
from .sample import Sample
from .settings import Settings

Fit = TypeVar("Fit")


class Candidate(NamedTuple, Generic[Fit]):
    """A partition of the rows of the search, with its criteria."""

    labels: Ints
    criteria: dict[str, float]
    n_tried: int  # the clusters that it began with, of which some may have been too small
    fit: Fit

    @property
    def has_broken_down(self) -> bool:
        """Whether it leaves out twice a main group's rows, which are too many to be outliers."""
        return bool(np.mean(self.labels < 0) >= 2 * MAIN_SHARE)


class Search(ABC, Generic[Fit]):
    """The best candidate for each k, on one sample in one set of coordinates."""

    least: int  # the fewest rows of a cluster

    def __init__(self, sample: Sample, size: int, settings: Settings) -> None:
        self.sample, self.head = sample, sample.head(size)
        self.settings = settings
        self.candidates: dict[int, Candidate[Fit]] = {}
        self.top = 0  # the largest k tried

    @property
    def most_clusters(self) -> int:
        return max(min(self.head.n_distinct, len(self.head.rows) // self.least), 1)

    @property
    def best_k(self) -> int:
        """The k of the smallest criterion."""
        return min(self.candidates, key=lambda k: self.rank(self.candidates[k]))

    @property
    def best(self) -> Candidate[Fit]:
        """The candidate of the smallest criterion."""
        return self.candidates[self.best_k]

    def try_up_to(self, top: int) -> None:
        """Try each further k up to `top`."""
        counts = np.arange(self.top + 1, min(top, self.most_clusters) + 1)
        if len(counts):
            self.top = int(counts[-1])
            self.candidates = self._best_by_k([*self.candidates.values(), *self._try(counts)])

    def try_like(self, other: "Search[Fit]") -> None:
        """Find candidates to set against a search of the same rows on other scales."""
        self.try_up_to(other.top)

    def candidate_for(self, k: int) -> Candidate[Fit]:
        """Return the candidate with `k` clusters, or with as many as can be large enough."""
        k = min(k, self.most_clusters)
        found = dict(self.candidates)
        if k > self.top:
            found = self._best_by_k(self._try(np.array([k]))) | found
        if k not in found:
            # The clusterer spent a cluster on a few odd rows, so halve large clusters instead.
            labels = found[max([count for count in found if count < k], default=min(found))].labels
            halved = _halve_until(k, labels, self.head.filled)
            found = self._best_by_k(self._from_labels(halved)) | found
        return found[max([count for count in found if count <= k], default=min(found))]

    @abstractmethod
    def model_of(self, candidate: Candidate[Fit]) -> Model:
        """Return where steps 2 and 3 take a candidate, on the whole sample."""

    @abstractmethod
    def _try(self, counts: Ints) -> list[Candidate[Fit]]:
        """Return candidates that start with each of `counts` clusters, and may end with fewer."""

    @abstractmethod
    def _from_labels(self, labels: Ints) -> list[Candidate[Fit]]:
        """Return the candidate that keeps these clusters, if there is one."""

    def rank(self, candidate: Candidate[Fit]) -> float:
        """Return the criterion that chooses k."""
        return candidate.criteria[self.settings.criterion]

    def _best_by_k(self, candidates: list[Candidate[Fit]]) -> dict[int, Candidate[Fit]]:
        worst_first = sorted(candidates, key=self.rank, reverse=True)
        return {int(candidate.labels.max()) + 1: candidate for candidate in worst_first}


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
