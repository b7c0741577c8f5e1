"""The stability of each flag, by position."""

import numpy as np

from ..detectors.shared_work import SharedWork
from ..detectors.stability import Stability, stability
from .assessment import Assessment


def count_votes(assessment: Assessment, shared: SharedWork | None = None) -> Stability:
    """Count the settings of the row methods under which each row is flagged.

    A row that the cell checks flag by themselves is flagged under every one of them.
    """
    seen, votes, n_settings = assessment.seen, np.zeros(len(assessment.table), dtype=np.intp), 1
    if seen.matrix.size:
        votes[seen.positions], n_settings = stability(seen.matrix, shared=shared)
    if assessment.standard.cell_models:
        votes[assessment.is_outlier & ~assessment.result.is_outlier] = n_settings
    return Stability(votes, n_settings)
