"""The Gaussian mixture as a splitter: every start of every k goes through one batched EM."""

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from .._numeric.em import memberships_of, run_em
from .._numeric.progress import checkpoint
from .._numeric.quadratic import QuadraticFeatures
from .starts import first_memberships

# Added to the diagonal of each summed scatter, so that no component collapses onto a few rows.
RIDGE = 0.01
# EM costs the square of the columns, so wider tables are split on their leading directions.
_MOST_DIRECTIONS = 24
# Iterations of each short run, and how many starts of each k go on from it.
_SHORT_RUNS = ((7, 2), (16, 1))


def log_noise_density(Z: Floats) -> Floats:
    """Return the log density of each standardised row under the law of stray rows.

    It is uniform over the range of asinh(z / 3) in each column: almost flat where the data are,
    and hardly thinned by one wild value, as a plain bounding box would be.
    """
    squashed = np.arcsinh(Z / 3)
    widths = np.maximum(np.ptp(squashed, axis=0), 1)
    return -np.log(widths).sum() - np.log(np.hypot(Z, 3)).sum(axis=1)


class MixtureSplitter:
    """Full-covariance mixtures of standardised rows, with a noise component if `with_noise`."""

    def __init__(self, Z: Floats, seed: int, variance_floor: Floats, with_noise: bool) -> None:
        if Z.shape[1] > _MOST_DIRECTIONS:
            tamed = np.clip(Z, -5, 5)
            directions = np.linalg.eigh(np.cov(tamed.T))[1][:, -_MOST_DIRECTIONS:]
            Z, variance_floor = Z @ directions, variance_floor @ np.square(directions)
        self.Z = Z
        self.seed = seed
        self._variance_floor = variance_floor
        self._features = QuadraticFeatures(Z, variance_floor)
        self._log_noise = log_noise_density(Z) if with_noise else None

    def split(self, counts: Ints, rows: Mask) -> Ints:
        Z = self.Z[rows]
        features = self._features if rows.all() else QuadraticFeatures(Z, self._variance_floor)
        log_noise = None if self._log_noise is None else self._log_noise[rows]
        memberships, n_starts = first_memberships(Z, self._variance_floor, counts, self.seed)
        n_components = np.repeat(counts, n_starts)
        for n_iterations, n_kept in _SHORT_RUNS:
            checkpoint("Clustering", 1 / (n_kept + 1))
            mixtures = run_em(
                features,
                memberships,
                n_components,
                ridge=RIDGE,
                max_iterations=n_iterations,
                log_noise=log_noise,
            )
            ranking = np.argsort(
                -mixtures.log_likelihoods.reshape(len(counts), -1).round(6), kind="stable"
            )
            chosen = ranking[:, :n_kept] + ranking.shape[1] * np.arange(len(counts))[:, None]
            mixtures = mixtures.take(np.sort(chosen, axis=None))
            memberships, n_components, _ = mixtures
        labels = np.full((len(counts), len(rows)), -1)
        labels[:, rows] = mixtures.labels()
        return labels

    def resplit(self, labels: Ints, counts: Ints) -> Ints:
        if counts.max() == 1:
            return labels
        return run_em(
            self._features,
            memberships_of(labels, counts),
            counts,
            ridge=RIDGE,
            max_iterations=2,
            present=labels >= 0,
        ).labels()
