"""The one scale of cell and row evidence: positive, larger for odder, and 1 at even odds."""

import numpy as np
from numpy.typing import ArrayLike

from .._numeric.arrays import Floats

# A normal value's log odds grow as half its squared distance, and its limit is about four standard
# deviations. With this unit, a score of 3 is about three times as far out as the limit.
_UNIT = 8.0


def score_of(log_odds: ArrayLike) -> Floats:
    """Return the score of a cell or row with these log odds of being wrong."""
    return np.sqrt(np.logaddexp(0, np.asarray(log_odds) / _UNIT) / np.log(2))


def log_odds_of(score: ArrayLike) -> Floats:
    """Return the log odds that `score_of` turns into this score."""
    soft = np.square(np.clip(score, 1e-100, 1e100)) * np.log(2)
    return _UNIT * (soft + np.log(-np.expm1(-soft)))
