"""Move the limit to suit the tail of distances that the table really has.

The squared distances are taken as a mixture: a bulk that is normal or Student, and stray rows whose
tail is heavier than any bulk's. A Student bulk pushes the limit out, and many strays pull it in.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._numeric.arrays import Floats
from ..._numeric.limits import chi_square_limit

NORMAL = 1e6
_FREEDOMS = np.array([NORMAL, 24, 12, 7, 4.5])
_STRAY_SHARES = np.array([1e-6, *np.geomspace(3e-4, 0.45, 12)])
# Of the bulk's median, over what a normal bulk with the fitted covariance would give.
_MEDIANS = np.geomspace(0.45, 1.6, 20)
_N_BINS = 64
# A chain of ellipsoids follows a curved population only roughly, and misses its tips by about four
# standard deviations. That much is allowed for, unless there are more strays than tips explain.
_CURVE_ALLOWANCE = 4.0**2
_TIP_SHARE = 0.02
# In log likelihood: a normal bulk stands unless a Student one is clearly better.
_STUDENT_COST = 1.0
_STRAY_COST = 2.0
# Strays begin at this tail share of a normal bulk, and thin out as 1 / squared distance.
_STRAYS_BEGIN = 0.01
# A row inside the simultaneous limit is flagged only at these odds of being a stray.
_STRAY_ODDS = 9
# A simultaneous limit for a Student bulk would be so far out that it hid gross errors.
_STUDENT_LEVEL = 0.001


class Tails(NamedTuple):
    """The factor for every limit on squared distance, and the bulk's degrees of freedom."""

    stretch: float
    freedom: float


@cache
def _bin_probabilities(n_columns: int) -> tuple[Floats, Floats, Floats]:
    """Return bin edges, the bulk's probabilities (freedom, median, bin), and the strays' (bin,).

    The first bin holds the nearer half of the rows, whose shape says nothing about outliers.
    """
    median = chi_square_limit(0.5, n_columns)
    edges = np.geomspace(median, 100 * chi_square_limit(1e-4, n_columns), _N_BINS)
    freedoms = _FREEDOMS[:, None, None]
    quotients = special.fdtri(n_columns, freedoms, 0.5) * edges / (median * _MEDIANS[:, None])
    bulk = -np.diff(special.fdtrc(n_columns, freedoms, quotients), prepend=1, append=0)
    beyond = np.minimum(chi_square_limit(_STRAYS_BEGIN, n_columns) / edges, 1)
    return edges, np.maximum(bulk, 1e-300), -np.diff(beyond, prepend=1, append=0)


def fit_tails(
    distances: Floats, n_columns: int, level: float, any_beyond: bool, curved: bool
) -> Tails:
    """Fit the mixture to each row's squared distance from its nearest cluster."""
    edges, bulk, strays = _bin_probabilities(n_columns)
    counts = np.bincount(np.searchsorted(edges, distances), minlength=_N_BINS + 1)
    filled = counts > 0
    shares = _STRAY_SHARES[:, None]
    fits = (
        np.log((1 - shares) * bulk[:, :, None, filled] + shares * strays[filled]) @ counts[filled]
    )
    fits[1:] -= _STUDENT_COST
    fits[:, :, 1:] -= _STRAY_COST
    shape, size, amount = np.unravel_index(fits.argmax(), fits.shape)

    freedom, share = _FREEDOMS[shape], _STRAY_SHARES[amount]
    normal_limit = limit = chi_square_limit(level, n_columns)
    if freedom < NORMAL:
        reach = special.fdtri(n_columns, freedom, 1 - max(level, _STUDENT_LEVEL)) / special.fdtri(
            n_columns, freedom, 0.5
        )
        limit = max(limit, reach * _MEDIANS[size] * edges[0])
    if any_beyond and amount > 0:
        log_odds = np.log(share * strays[1:-1] + 1e-300) - np.log(
            (1 - share) * bulk[shape, size, 1:-1]
        )
        centres = np.sqrt(edges[1:] * edges[:-1])
        limit = min(limit, np.interp(np.log(_STRAY_ODDS), np.maximum.accumulate(log_odds), centres))
    if curved and share < _TIP_SHARE:
        limit = max(limit, normal_limit + _CURVE_ALLOWANCE)
    return Tails(float(limit / normal_limit), float(freedom))
