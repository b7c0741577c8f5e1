"""The figures by which a user can question step 4."""

import numpy as np
import pandas as pd

from ..._numeric.arrays import Floats, Ints
from ..._numeric.space import median_of
from .sample import SEARCH_ROWS
from .scoring import Scorer


def distances_between(scorer: Scorer, X: Floats, labels: Ints) -> Floats:
    """Return the median Mahalanobis distance of each group's rows (down) from each (across)."""
    gaussians = scorer.clusters.gaussians
    parts = []
    for group, centre in enumerate(gaussians.centres):
        rows = np.flatnonzero(labels == group)
        Z = scorer.space.transform(X[rows[:: len(rows) * len(gaussians) // SEARCH_ROWS + 1]])
        parts.append(Z if len(Z) else centre[None])
    distances = np.sqrt(gaussians.squared_distances(np.vstack(parts)))
    blocks = np.split(distances, np.cumsum([len(part) for part in parts])[:-1], axis=1)
    return np.array([[median_of(line) for line in block] for block in blocks])


def group_table(scorer: Scorer, labels: Ints, distances: Floats) -> pd.DataFrame:
    """Return `ClusterMahalanobis.groups_`, less the numbers of the clusters."""
    clusters, groups = scorer.clusters, scorer.groups
    sizes = np.bincount(labels + 1, minlength=len(distances) + 1)[1:]
    log_spreads = clusters.gaussians.log_determinants / clusters.gaussians.centres.shape[1]
    usual = np.average(log_spreads[groups.main], weights=clusters.sizes[groups.main])
    columns = {
        "size": sizes,
        "share": sizes / len(labels),
        "main": groups.main,
        "distance": np.where(groups.main, np.nan, distances[:, groups.main].min(axis=1)),
        "spread": np.exp(log_spreads - usual),
        "separate": groups.separate,
        "score": groups.scores,
        "outlying": groups.flagged,
        "why": groups.why(),
    }
    return pd.DataFrame(columns).rename_axis("group")
