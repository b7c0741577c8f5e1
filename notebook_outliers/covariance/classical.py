"""The sample mean and covariance."""

import numpy as np

from .._numeric.arrays import Floats
from .._numeric.gaussians import mean_and_covariance
from .._numeric.limits import member_limit, per_row_level
from .base import CovarianceEstimator, Estimate


class Classical(CovarianceEstimator):
    """The mean, and the covariance with divisor n - 1. One bad row can move both at will."""

    def estimate(self, X: Floats) -> Estimate:
        everything = np.ones(len(X), dtype=bool)
        return Estimate(*mean_and_covariance(X), everything, everything)

    def limit_for(self, n_rows: int, n_columns: int, alpha: float) -> float:
        size = np.asarray(n_rows)
        return float(member_limit(per_row_level(alpha, n_rows), size, size - 1, n_columns))
