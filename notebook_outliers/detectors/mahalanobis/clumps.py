"""Outliers that lie together, though too few of them to have become a cluster."""

import numpy as np
from scipy.spatial.distance import cdist

from ..._numeric.arrays import Floats, Ints
from ..._numeric.gaussians import Gaussians
from ..._numeric.limits import chi_square_limit
from .estimation import Clusters
from .sample import SEARCH_ROWS

# Fewer rows often lie together by chance, and are quickly read one by one.
FEWEST_ROWS = 4


def find_clumps(Z: Floats, like: Clusters, variance_floor: Floats) -> Clusters | None:
    """Return the sets of outliers in `Z` that lie as close together as one cluster, `like`, does.

    Each has the shape of that cluster, at a size of its own.
    """
    Z = Z[~np.isnan(Z).any(axis=1)]
    step = len(Z) // SEARCH_ROWS + 1
    Z = Z[::step]
    white = Z @ like.gaussians.whiteners[0].T
    if len(Z) < FEWEST_ROWS or not (clumps := _close_sets(white, like)):
        return None
    centres = np.array([Z[rows].mean(axis=0) for rows in clumps])
    spreads = np.array([white[rows].var(axis=0, ddof=1).sum() for rows in clumps]) / like.dimensions
    covariances = like.gaussians.covariances * spreads[:, None, None]
    return like.take(np.zeros(len(clumps), dtype=int))._replace(
        gaussians=Gaussians.of(centres, covariances, variance_floor),
        sizes=np.array([len(rows) * step for rows in clumps]),
    )


def _close_sets(white: Floats, like: Clusters) -> list[Ints]:
    """Take the row with the most neighbours, with the rows around them, and repeat."""
    # The difference of two rows of a cluster has twice its covariance, so most pairs are near.
    near = cdist(white, white, "sqeuclidean") <= 2 * chi_square_limit(0.05, like.dimensions[0])
    free, counts = np.ones(len(white), dtype=bool), near.sum(axis=1)
    clumps = []
    while (counts * free).max() >= FEWEST_ROWS:
        core = near[(counts * free).argmax()] & free
        around = np.square(white - white[core].mean(axis=0)).sum(axis=1) <= like.limits[0, 0]
        clumps.append(np.flatnonzero(core | (around & free)))
        free[clumps[-1]] = False
        counts -= near[clumps[-1]].sum(axis=0)
    return clumps
