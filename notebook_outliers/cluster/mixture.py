"""The Gaussian mixture as a splitter: every start of every k goes through one batched EM."""

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from .._numeric.em import Mixtures, memberships_of, run_em
from .._numeric.progress import checkpoint
from .._numeric.quadratic import QuadraticFeatures
from .starts import first_memberships

# EM costs the square of the columns, so wider tables are split on their leading directions.
_MOST_DIRECTIONS = 24
# Iterations of each short run of EM, and how many starts of each k go on from it.
_SHORT_RUNS = ((7, 2), (16, 1))


class MixtureSplitter:
    """Full-covariance Gaussian mixtures of standardised rows."""

    def __init__(self, Z: Floats, seed: int, variance_floor: Floats) -> None:
        if Z.shape[1] > _MOST_DIRECTIONS:
            tamed = np.clip(Z, -5, 5)
            directions = np.linalg.eigh(np.cov(tamed.T))[1][:, -_MOST_DIRECTIONS:]
            Z, variance_floor = Z @ directions, variance_floor @ np.square(directions)
        self.Z = Z
        self.seed = seed
        self._variance_floor = variance_floor
        self._features = QuadraticFeatures(Z, variance_floor)

    def split(self, counts: Ints, rows: Mask) -> Ints:
        Z = self.Z[rows]
        features = self._features if rows.all() else QuadraticFeatures(Z, self._variance_floor)
        memberships, n_starts = first_memberships(Z, self._variance_floor, counts, self.seed)
        mixtures = Mixtures.start(memberships, np.repeat(counts, n_starts))
        for n_iterations, n_kept in _SHORT_RUNS:
            checkpoint("Clustering", 1 / (n_kept + 1))
            mixtures = run_em(features, mixtures.memberships, mixtures.n_components, n_iterations)
            mixtures = mixtures.best_of_each(mixtures.log_likelihoods, n_kept)
        labels = np.full((len(counts), len(rows)), -1)
        labels[:, rows] = mixtures.labels()
        return labels

    def resplit(self, labels: Ints, count: int) -> Ints:
        if count == 1:
            return labels
        counts, lines = np.array([count]), labels[None]
        start = memberships_of(lines, counts)
        return run_em(self._features, start, counts, 2, present=lines >= 0).labels()[0]
