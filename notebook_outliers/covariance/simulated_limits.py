"""Simultaneous limits for MCD and OGK, looked up in a table made by simulation.

The table holds the log of the simulated limit over the chi-square limit. `study.limit_table`
makes it.
"""

from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from .._numeric.arrays import Floats
from .._numeric.limits import chi_square_limit, per_row_level

TABLE = files(__package__) / "simulated_limits.csv"
ESTIMATORS = ("mcd", "ogk")
COLUMN_COUNTS = (1, 2, 3, 5, 8, 12, 20, 40)
# Rows, as multiples of the least that a cluster may have, 2p + 2.
ROW_MULTIPLES = (1, 1.5, 2, 3, 5, 10, 30)
ALPHAS = (0.5, 0.1, 0.01)


@cache
def _log_ratios() -> Floats:
    with TABLE.open() as file:
        ratios = np.loadtxt(file, delimiter=",", skiprows=1, usecols=range(4, 4 + len(ALPHAS)))
    return ratios.reshape(len(ESTIMATORS), len(COLUMN_COUNTS), len(ROW_MULTIPLES), len(ALPHAS))


def _between(value: float, knots: tuple[float, ...], table: Floats) -> Floats:
    """Interpolate the first axis of `table` in the log of `value`, holding its ends."""
    position = np.interp(np.log(value), np.log(knots), np.arange(len(knots)))
    low = min(int(position), len(knots) - 2)
    return table[low] + (position - low) * (table[low + 1] - table[low])


@lru_cache(maxsize=4096)
def simulated_limit(
    estimator: str, n_rows: int, n_columns: int, alpha: float, at_infinity: float = 1.0
) -> float:
    """Return the 1 - `alpha` quantile of the largest squared distance in a normal sample.

    `at_infinity` is the estimator's ratio to the chi-square limit in an endless sample.
    """
    multiple = n_rows / (2 * n_columns + 2)
    by_rows = _between(n_columns, COLUMN_COUNTS, _log_ratios()[ESTIMATORS.index(estimator)])
    by_alpha = _between(multiple, ROW_MULTIPLES, by_rows)

    # The largest distance has a power-law tail, so its log quantile is near linear on this scale.
    knots = -np.log(-np.log1p(-np.array(ALPHAS)))
    rarity = -np.log(-np.log1p(-alpha))
    last_slope = max((by_alpha[-1] - by_alpha[-2]) / (knots[-1] - knots[-2]), 0)
    log_ratio = np.interp(rarity, knots, by_alpha) + last_slope * max(rarity - knots[-1], 0)

    # Past the table, the effect of estimation fades with the rows.
    fading = min(ROW_MULTIPLES[-1] / multiple, 1)
    log_ratio = fading * log_ratio + (1 - fading) * np.log(at_infinity)
    return float(np.exp(log_ratio) * chi_square_limit(per_row_level(alpha, n_rows), n_columns))
