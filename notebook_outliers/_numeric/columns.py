"""What the order statistics of each column say: centre, spread, recording step and skew."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, row_blocks
from .space import MAD_TO_SIGMA, median_of

# In a column that is otherwise constant, the step is this share of its odd cells, so they show.
_ODD_CELL_STEP = 1e-3


class ColumnProfile(NamedTuple):
    """One value a column. Only `centre` and `scale` are in the table's units."""

    centre: Floats
    scale: Floats
    variance_floor: (
        Floats  # the least variance that the way of recording leaves, in units of `scale`
    )
    signature: Floats  # tells columns apart whatever their units, and changes sign with them


def profile_columns(X: Floats) -> ColumnProfile:
    """Profile each column, holding only one sorted column at a time. Gaps are left out."""
    # A cell near the largest float overflows, and infinity ranks it just as well.
    with np.errstate(over="ignore"):
        return ColumnProfile(*np.transpose([_profile(np.sort(column)) for column in X.T]))


def _profile(ordered: Floats) -> tuple[float, float, float, float]:
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not (n_rows := len(ordered)):
        return 0.0, 1.0, _ODD_CELL_STEP**2, 0.0
    # Evenly spaced order statistics, symmetric about the middle, stand in for a long column.
    lower = np.arange(0, n_rows // 2, n_rows // 20_000 + 1)
    centre = ordered[(n_rows - 1) // 2] / 2 + ordered[n_rows // 2] / 2
    summary = np.concatenate([ordered[lower], ordered[n_rows - 1 - lower[::-1]]]) - centre

    firsts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    if not len(firsts):
        return centre, abs(centre) or 1.0, _ODD_CELL_STEP**2, 0.0
    gaps = ordered[firsts] - ordered[firsts - 1]
    repeats = np.diff(firsts, prepend=0, append=n_rows)
    commonest = repeats.max()

    if 2 * commonest < n_rows:
        scale = median_of(np.abs(summary)) * MAD_TO_SIGMA or gaps.min()
        # A value that a large share of rows repeat would otherwise become a flat cluster.
        variance_floor = (_step(gaps, repeats) / scale) ** 2 * max(1 / 12, commonest / n_rows / 2)
    else:
        others = ordered[ordered != ordered[np.append(0, firsts)[repeats.argmax()]]]
        scale = median_of(np.abs(others - centre))
        is_constant = len(others) <= max(2, min(n_rows / 20, np.sqrt(n_rows) / 2))
        variance_floor = _ODD_CELL_STEP**2 if is_constant and n_rows > 8 else 0.3

    squashed = np.tanh(summary / scale)
    direction = -1 if squashed.mean() < -1e-9 else 1
    return (
        centre,
        scale,
        min(max(variance_floor, 1e-18), 1e18),
        direction * (0.1 + np.abs(squashed).mean()),
    )


def _step(gaps: Floats, repeats: Ints) -> float:
    """Return the recording step: the usual gap between repeated values, or else the least gap."""
    between_repeats = gaps[(repeats[1:] > 1) & (repeats[:-1] > 1)]
    mostly_repeats = 2 * np.count_nonzero(repeats == 1) < repeats.sum() / 2
    return median_of(between_repeats) if mostly_repeats and len(between_repeats) else gaps.min()


def canonical_sample(X: Floats, profile: ColumnProfile, size: int, seed: int | None) -> Ints:
    """Return the positions of up to `size` rows, of which any first few are a fair sample too.

    The draw is made from the rows sorted by their content, so the same rows come out whatever the
    order of rows and columns, and whatever the units. With no `seed` it involves no chance: the
    rows are evenly spaced, so each region of the table has its exact share.
    """
    keys = np.empty(len(X))
    for rows in row_blocks(*X.shape):
        with np.errstate(over="ignore", invalid="ignore"):
            deviations = X[rows] - profile.centre
            deviations[np.isnan(deviations)] = 0
            keys[rows] = deviations @ (profile.signature / profile.scale)
    size = min(size, len(X))
    if seed is None:
        # Multiples of the golden ratio leave the most even gaps at every length.
        order = np.argsort(np.arange(size) * (np.sqrt(5) - 1) / 2 % 1)
        drawn = np.empty(size, dtype=np.intp)
        drawn[order] = (np.arange(size) + 0.5) * len(X) / size
    else:
        drawn = np.random.default_rng(seed).choice(len(X), size, replace=False)
    return np.argsort(keys)[drawn]
