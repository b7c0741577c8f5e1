"""The reweighted minimum covariance determinant estimator."""

import numpy as np

from .._numeric.arrays import Floats, Ints
from .._numeric.concentration import smallest_subset
from .._numeric.gaussians import mean_and_covariance, squared_distances
from .._numeric.limits import chi_square_limit, trimming_factor
from .._numeric.space import ColumnSpace
from ..messages.parameters import check_number
from .base import CovarianceEstimator, Estimate
from .simulated_limits import simulated_limit

_REWEIGHTING_LEVEL = 0.025


class MCD(CovarianceEstimator):
    """Mean and covariance of the tightest share of the rows, then of all rows close to those.

    Parameters
    ----------
    support_fraction : float, from 0.5 to 1
        The share of rows in the subset. The default withstands 25% of outliers, and `limit`
        is calibrated for it.
    n_starts : int
        Random starts of the search. Tables of more than 20 columns use fewer.
    random_state : int or None

    Examples
    --------
    >>> mcd = MCD().fit(X)
    >>> flagged = mcd.mahalanobis(X) > mcd.limit(alpha=0.05)
    """

    def __init__(
        self, support_fraction: float = 0.75, *, n_starts: int = 500, random_state: int | None = 0
    ) -> None:
        self.support_fraction = support_fraction
        self.n_starts = n_starts
        self.random_state = random_state

    def subset_size(self, n_rows: int, n_columns: int) -> int:
        """Return the number of rows in the subset, as R's `covMcd` has it."""
        check_number("support_fraction", self.support_fraction, 0.5, 1)
        half = (n_rows + n_columns + 1) // 2
        return int(2 * half - n_rows + 2 * (n_rows - half) * self.support_fraction)

    def subset(self, X: Floats) -> Ints:
        """Return the positions of the rows whose covariance has the least determinant."""
        # The subset does not depend on this scaling, so a spread of rows is enough to set it.
        Z = ColumnSpace.robust(X[:: len(X) // 1000 + 1]).transform(X)
        rng = np.random.default_rng(self.random_state)
        return smallest_subset(Z, self.subset_size(*X.shape), self.n_starts, rng)

    def estimate(self, X: Floats) -> Estimate:
        n_rows, n_columns = X.shape
        subset = self.subset(X)
        raw_support = np.zeros(n_rows, dtype=bool)
        raw_support[subset] = True

        # A subset picked for tightness is too tight in small samples. The two corrections are
        # smooth fits to the factors of Pison, Van Aelst and Willems (2002).
        crowding = n_columns / n_rows
        raw_correction = 1 + 2.3 * n_columns**0.66 / n_rows
        correction = 1 + 0.4 * crowding + 4 * crowding**2

        centre, scatter = mean_and_covariance(X.take(subset, axis=0))
        scatter *= trimming_factor(len(subset) / n_rows, n_columns) * raw_correction
        cut = chi_square_limit(_REWEIGHTING_LEVEL, n_columns)
        support = squared_distances(X, centre, scatter) < cut
        location, covariance = mean_and_covariance(X.compress(support, axis=0))
        if not support.all():
            covariance *= trimming_factor(1 - _REWEIGHTING_LEVEL, n_columns) * correction
        return Estimate(location, covariance, raw_support, support)

    def limit_for(self, n_rows: int, n_columns: int, alpha: float) -> float:
        return simulated_limit("mcd", n_rows, n_columns, alpha)
