"""Move the limits out to suit the tail of distances that the table really has.

The squared distances are read as a mixture: a bulk that is normal or Student, and outliers, which
lie beyond a gap and thin out more slowly than any bulk. Each reading has its limit, and they are
averaged by how likely they are, so a few rows more or less move the result only a little.
"""

from functools import cache

import numpy as np
from scipy import special

from ..._numeric.arrays import Floats
from ..._numeric.limits import chi_square_limit
from ..._numeric.space import median_of

# The first is the normal law. The last is the heaviest tail that still has a variance.
FREEDOMS = 1 / np.linspace(1e-6, 1 / 3, 25)[:, None]
# More outliers than the last of these are the tail itself.
OUTLIER_SHARES = np.geomspace(1e-4, 0.1, 8)
# Outliers begin at this tail share of a normal bulk, and thin out as 1 / sqrt(distance).
OUTLIERS_BEGIN = 1e-5
_N_BINS = 64


@cache
def _readings(n_columns: int) -> tuple[Floats, Floats, Floats]:
    """Return bin edges, log probabilities (freedom, share, bin), and the bulk's F at the median.

    The edges are multiples of the median, which leaves no scale to estimate.
    """
    near, middle, far = chi_square_limit([0.95, 0.5, OUTLIERS_BEGIN], n_columns)
    edges = np.geomspace(near, 100 * far, _N_BINS) / middle
    medians = special.fdtri(n_columns, FREEDOMS, 0.5 / (1 - OUTLIER_SHARES))
    bulk = special.fdtrc(n_columns, FREEDOMS[..., None], medians[..., None] * edges)
    outliers = np.minimum(far / middle / edges, 1) ** (1 / 4)
    shares = OUTLIER_SHARES[:, None]
    beyond = (1 - shares) * bulk + shares * outliers
    return edges, np.log(np.maximum(-np.diff(beyond, prepend=1, append=0), 1e-300)), medians


def tail_stretch(distances: Floats, n_columns: int, level: float) -> float:
    """Return the factor for every limit, given each row's squared distance from its cluster."""
    edges, log_probabilities, medians = _readings(n_columns)
    # Copies of one row are one sight of the law, and many would pass for a sharp peak.
    distinct = np.unique(distances.clip(1e-30, 1e30).astype(np.float32))
    median = median_of(distinct)
    counts = np.bincount(np.searchsorted(edges * median, distinct), minlength=_N_BINS + 1)
    fits = log_probabilities @ counts
    # A normal bulk is as likely beforehand as all the others together, which pay for their
    # parameter as under BIC.
    fits[1:] -= np.log(len(FREEDOMS) - 1) + np.log(len(distinct)) / 2
    reaches = special.fdtri(n_columns, FREEDOMS, 1 - level) / medians
    stretch = np.exp((special.softmax(fits) * np.log(reaches / reaches[0])).sum())
    # Copies also shrink a covariance, which leaves the other rows further out than they should be.
    shrinkage = median / max(median_of(distances), float(chi_square_limit(0.5, n_columns)))
    return float(stretch * max(shrinkage, 1))
