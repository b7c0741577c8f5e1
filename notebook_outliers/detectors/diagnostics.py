"""Tables and distances that help a user question a `ClusterMahalanobis` result."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_array

from .._numeric.arrays import Floats, row_blocks
from .._numeric.gaussians import Gaussians
from .._numeric.limits import chi_square_limit, per_row_level
from .._numeric.seeding import seed_from
from ..covariance import MCD, OGK, Classical
from .mahalanobis.detector import ClusterMahalanobis
from .mahalanobis.sample import Sample
from .mahalanobis.settings import CLUSTERERS, COVARIANCES
from .shared_work import SharedWork


class DistancePairs(NamedTuple):
    """Each row's Mahalanobis distance from the whole table, and the limits. None is squared."""

    classical: Floats
    robust: Floats
    classical_limit: float
    robust_limit: float


def criterion_curve(
    detector: ClusterMahalanobis, X: ArrayLike, shared: SharedWork | None = None
) -> pd.DataFrame:
    """Return `aic` and `bic` against k, for every k up to the largest that was tried."""
    matrix = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
    search = detector.search(matrix, (shared or SharedWork()).for_matrix(matrix))
    asked = 1 if detector.n_clusters == "auto" else int(detector.n_clusters)
    candidates = map(search.candidate_for, sorted({*range(1, search.top + 1), asked}))
    by_k = {int(one.labels.max()) + 1: one.criteria for one in candidates}
    return pd.DataFrame.from_dict(by_k, orient="index").rename_axis("k")


def compare_combinations(
    detector: ClusterMahalanobis, X: ArrayLike, shared: SharedWork | None = None
) -> pd.DataFrame:
    """Return `aic` and `bic` for every `clusterer`, `covariance` and `k`, with the `best` marked.

    All other settings are the detector's. Under the paper's rules "auto" is left out.
    """
    shared = shared or SharedWork()
    covariances = COVARIANCES if detector.rules == "paper" else ("auto", *COVARIANCES)
    curves = {
        (clusterer, covariance): criterion_curve(
            clone(detector).set_params(clusterer=clusterer, covariance=covariance), X, shared
        )
        for clusterer, covariance in product(CLUSTERERS, covariances)
    }
    grid = pd.concat(curves, names=["clusterer", "covariance"]).reset_index()
    return grid.assign(best=grid.index == grid[detector.criterion].idxmin())


def distance_pairs(detector: ClusterMahalanobis, X: ArrayLike) -> DistancePairs:
    """Return the classical and the robust distances under one ellipsoid for the whole table.

    Rows far out on the robust axis alone are masked. The robust estimator is OGK if the detector
    uses it, and otherwise MCD.
    """
    matrix = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
    seed = seed_from(detector.random_state)
    sample = Sample.draw(matrix, seed)
    robust = OGK() if detector.covariance == "ogk" else MCD(random_state=seed)
    estimators = (Classical(), robust)
    centres, covariances = zip(
        *(one.estimate(sample.filled)[:2] for one in estimators), strict=True
    )
    gaussians = Gaussians.of(np.array(centres), np.array(covariances), sample.variance_floor)
    distances = np.empty((2, len(matrix)))
    for rows in row_blocks(*matrix.shape):
        distances[:, rows] = gaussians.squared_distances(sample.space.transform(matrix[rows]))

    # The limits are for a table the size of the sample, and more rows reach further by chance.
    levels = per_row_level(detector.alpha, [len(sample.Z), len(matrix)])
    for_sample, for_table = chi_square_limit(levels, matrix.shape[1])
    limits = [one.limit_for(len(sample.Z), matrix.shape[1], detector.alpha) for one in estimators]
    classical_limit, robust_limit = np.sqrt(np.array(limits) * for_table / for_sample).tolist()
    classical, robust_distances = np.sqrt(distances, out=distances)
    return DistancePairs(classical, robust_distances, classical_limit, robust_limit)
