"""The scale of each column, and the step in which it was recorded."""

import math

import numpy as np

from ..._numeric.arrays import Floats
from ..._numeric.space import MAD_TO_SIGMA, ColumnSpace

# The step of a column that holds two values equally often. No lattice is made coarser than that.
_WIDEST_STEP = 2 / MAD_TO_SIGMA


def usual_cluster_size(n_rows: int) -> int:
    """Return the number of rows that make a cluster by default."""
    return max(2, math.isqrt(n_rows) // 2)


def recording_steps(X: Floats) -> Floats:
    """Return each column's usual gap between adjacent common values, or 0 where it has none.

    A value is common if its rows could make a cluster, so the gap to a stray value is no step.
    """
    fewest = max(usual_cluster_size(len(X)), 3)
    steps = np.zeros(X.shape[1])
    for column, cells in enumerate(X.T):
        ordered = np.sort(cells)
        if (ordered[fewest - 1 :] == ordered[: 1 - fewest]).any():
            values, counts = np.unique(ordered, return_counts=True)
            gaps = np.diff(values)[np.minimum(counts[1:], counts[:-1]) >= fewest]
            steps[column] = np.median(gaps) if len(gaps) else 0
    return steps


def scaled_space(X: Floats, steps: Floats) -> ColumnSpace:
    """Scale robustly, and keep the steps of a column that is mostly one value from being gaps."""
    space = ColumnSpace.robust(X)
    scale = space.scale.copy()
    for column in np.flatnonzero((space.centre == X).mean(axis=0) > 0.5):
        gaps = np.abs(X[:, column] - space.centre[column])
        if gaps.any():
            # The second term takes over when few cells differ, so that those still stand out.
            scale[column] = min(np.median(gaps[gaps > 0]) * MAD_TO_SIGMA, 5 * gaps.mean())
    return ColumnSpace(space.centre, np.maximum(scale, steps / _WIDEST_STEP))
