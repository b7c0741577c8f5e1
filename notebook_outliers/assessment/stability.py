"""The stability of each flag, by position."""

import numpy as np

from ..detectors.shared_work import SharedWork
from ..detectors.stability import Stability, stability
from .row_method import Seen


def count_votes(seen: Seen, n_rows: int, shared: SharedWork | None = None) -> Stability:
    """Count the settings under which each row is flagged. A row that was not seen gets none."""
    found = stability(seen.matrix, shared=shared)
    votes = np.zeros(n_rows, dtype=found.votes.dtype)
    votes[seen.positions] = found.votes
    return Stability(votes, found.n_settings)
