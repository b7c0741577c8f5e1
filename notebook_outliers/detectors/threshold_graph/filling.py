"""Stand-ins for gaps, since a graph can link only whole rows."""

import numpy as np

from ..._numeric.arrays import Floats
from ..._numeric.gaps import filled_from_neighbours

_ROWS_AT_ONCE = 4000


def filled_from(donors: Floats, Z: Floats) -> Floats:
    """Return standardised rows with their gaps filled from `donors`, whole rows in random order."""
    filled, gapped = Z.copy(), np.flatnonzero(np.isnan(Z).any(axis=1))
    for rows in np.split(gapped, range(_ROWS_AT_ONCE, len(gapped), _ROWS_AT_ONCE)):
        filled[rows] = filled_from_neighbours(np.vstack([donors, Z[rows]]))[len(donors) :]
    return filled
