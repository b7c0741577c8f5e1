"""The generator of the simulated MCD and OGK limits.

`python -m notebook_outliers.study.limit_table` writes the shipped table again.
"""

from itertools import product

import numpy as np
import pandas as pd
from tqdm.auto import tqdm

from .._numeric.arrays import Floats
from .._numeric.gaussians import squared_distances
from .._numeric.limits import chi_square_limit, per_row_level
from ..covariance import MCD, OGK
from ..covariance.simulated_limits import ALPHAS, COLUMN_COUNTS, ESTIMATORS, ROW_MULTIPLES, TABLE


def largest_distances(
    estimator: str, n_rows: int, n_columns: int, n_samples: int, random_state: int = 0
) -> Floats:
    """Return the largest squared distance in each of `n_samples` standard normal tables."""
    rng = np.random.default_rng([random_state, n_rows, n_columns])
    estimate = (MCD() if estimator == "mcd" else OGK()).estimate
    largest = np.empty(n_samples)
    for sample in range(n_samples):
        X = rng.standard_normal((n_rows, n_columns))
        largest[sample] = squared_distances(X, *estimate(X)[:2]).max()
    return largest


def simulate_table() -> pd.DataFrame:
    """Return the log ratio of simulated to chi-square limits for every cell of the table."""
    rows = []
    cells = list(product(ESTIMATORS, COLUMN_COUNTS, ROW_MULTIPLES))
    for estimator, n_columns, multiple in tqdm(cells):
        n_rows = round(multiple * (2 * n_columns + 2))
        # Wide samples cost more and their largest distance varies less, so they get fewer runs.
        n_samples = max(8000 // max(n_columns, 2), 300)
        largest = largest_distances(estimator, n_rows, n_columns, n_samples)
        ratios = [
            np.quantile(largest, 1 - alpha)
            / chi_square_limit(per_row_level(alpha, n_rows), n_columns)
            for alpha in ALPHAS
        ]
        rows.append([estimator, n_columns, n_rows, n_samples, *np.log(ratios).round(3)])
    return pd.DataFrame(rows, columns=["estimator", "columns", "rows", "samples", *ALPHAS])


if __name__ == "__main__":
    simulate_table().to_csv(str(TABLE), index=False)
