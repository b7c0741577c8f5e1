"""The orthogonalised Gnanadesikan-Kettenring estimator (Maronna and Zamar 2002)."""

import numpy as np

from .._numeric.arrays import BLOCK_CELLS, Floats
from .._numeric.gaussians import mean_and_covariance
from .._numeric.limits import chi_square_limit, trimming_factor
from .base import CovarianceEstimator, Estimate
from .simulated_limits import simulated_limit

# The mean of min(z^2, (3 x the normal MAD)^2) over the squared MAD is this, for standard normal z.
_TAU_CONSISTENCY = 0.9247153921761315


class OGK(CovarianceEstimator):
    """Robust pairwise covariances, made positive definite by rotation, then reweighted.

    It needs no random search. As published, `covariance_` has no consistency factor and is a
    little small; `limit` allows for that.

    Parameters
    ----------
    n_iterations : int
        Rounds of orthogonalisation.
    kept_share : float
        The quantile of distance up to which rows enter the final estimate. `limit` is
        calibrated for the defaults.
    """

    def __init__(self, n_iterations: int = 2, *, kept_share: float = 0.9) -> None:
        self.n_iterations = n_iterations
        self.kept_share = kept_share

    def estimate(self, X: Floats) -> Estimate:
        n_columns = X.shape[1]
        series = np.ascontiguousarray(X.T)
        for _ in range(self.n_iterations):
            series = _standardise(series)
            series = np.linalg.eigh(_pairwise_correlations(series))[1].T @ series
            # What is left along an exact relation is rounding error, which must not be rescaled.
            series[np.abs(series).max(axis=1) < 1e-9] = 0
        distances = np.square(_standardise(series)).sum(axis=0)
        stretch = chi_square_limit(1 - self.kept_share, n_columns) / chi_square_limit(
            0.5, n_columns
        )
        support = distances <= _median(distances[None])[0] * stretch
        location, covariance = mean_and_covariance(X.compress(support, axis=0))
        return Estimate(location, covariance * (1 - 1 / support.sum()), support, support)

    def limit_for(self, n_rows: int, n_columns: int, alpha: float) -> float:
        shrinkage = trimming_factor(self.kept_share, n_columns)
        return simulated_limit("ogk", n_rows, n_columns, alpha, at_infinity=shrinkage)


def _median(series: Floats) -> Floats:
    # For short series a sort is several times quicker than np.median.
    ordered = np.sort(series)
    length = series.shape[1]
    return (ordered[:, [(length - 1) // 2]] + ordered[:, [length // 2]]) / 2


def _tau(series: Floats) -> tuple[Floats, Floats]:
    """Return the tau location and scale of each series (Yohai and Zamar 1988), as columns."""
    median = _median(series)
    deviations = series - median
    mad = _median(np.abs(deviations))
    if not mad.all():
        mad = np.where(mad > 0, mad, np.abs(deviations).mean(axis=1, keepdims=True))
    deviations = np.clip(deviations / np.where(mad > 0, mad, 1), -1e9, 1e9)
    weights = np.square(np.maximum(1 - np.square(deviations / 4.5), 0))
    shift = ((weights * deviations).sum(axis=1) / weights.sum(axis=1))[:, None]
    spread = np.minimum(np.square(deviations - shift), 9).mean(axis=1, keepdims=True)
    return median + mad * shift, mad * np.sqrt(spread / _TAU_CONSISTENCY)


def _standardise(series: Floats) -> Floats:
    location, scale = _tau(series)
    return (series - location) / np.where(scale > 0, scale, 1)


def _pairwise_correlations(series: Floats) -> Floats:
    correlations = np.eye(len(series))
    pairs = np.transpose(np.tril_indices(len(series), -1))
    block = max(BLOCK_CELLS // series.shape[1], 1)
    for start in range(0, len(pairs), block):
        first, second = pairs[start : start + block].T
        both = np.vstack([series[first] + series[second], series[first] - series[second]])
        of_sums, of_differences = np.square(_tau(both)[1]).reshape(2, -1)
        correlations[first, second] = correlations[second, first] = (of_sums - of_differences) / 4
    return correlations
