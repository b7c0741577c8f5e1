"""Partitioning around medoids on a matrix of distances (Kaufman and Rousseeuw 1990)."""

import numpy as np

from .arrays import Floats, Ints
from .progress import checkpoint

_ROWS_IN_CACHE = 32


def build(distances: Floats, n_medoids: int) -> Ints:
    """Choose medoids greedily, each the row that lowers the total distance most."""
    medoids: list[int] = []
    nearest = np.full(len(distances), np.inf)
    everyone = np.ones((len(distances), 1))
    for _ in range(n_medoids):
        totals = _capped_sums(distances, nearest, everyone)[:, 0]
        totals[medoids] = np.inf
        medoids.append(int(totals.argmin()))
        nearest = np.minimum(nearest, distances[medoids[-1]])
    return np.array(medoids)


def swap(distances: Floats, medoids: Ints) -> Ints:
    """Make the best exchange of a medoid for another row until none lowers the total distance.

    As in FastPAM (Schubert and Rousseeuw 2019), two passes price all k (n - k) exchanges: the
    rows of the medoid that goes fall back on their second nearest, and the others on their nearest.
    """
    medoids = medoids.copy()
    for n_swaps in range(len(distances) if len(medoids) > 1 else 0):
        checkpoint("Clustering", n_swaps / (n_swaps + len(medoids)))
        to_medoids = distances[medoids]
        nearest, second = np.sort(to_medoids, axis=0)[:2]
        members = (to_medoids.argmin(axis=0)[:, None] == np.arange(len(medoids))).astype(float)
        totals = _capped_sums(distances, second, members)
        totals += _capped_sums(distances, nearest, 1 - members)
        row, leaving = np.unravel_index(totals.argmin(), totals.shape)
        if totals[row, leaving] >= nearest.sum() * (1 - 1e-12):
            break
        medoids[leaving] = row
    return medoids


def _capped_sums(distances: Floats, caps: Floats, weights: Floats) -> Floats:
    """Return minimum(distances, caps) @ weights without storing a second large matrix."""
    step = max(_ROWS_IN_CACHE, 2**16 // len(distances))
    blocks = (distances[start : start + step] for start in range(0, len(distances), step))
    return np.vstack([np.minimum(block, caps) @ weights for block in blocks])
