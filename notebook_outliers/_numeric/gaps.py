"""Rows with gaps (NaN): their expected values under Gaussians, and stand-ins from similar rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Mask, row_blocks
from .likelihood import squashed

# The nearest of so many rows is nearly always in the same cluster.
_N_DONORS = 300


class Completion(NamedTuple):
    """Some rows that lack equally many cells, and the law of those cells under each Gaussian."""

    rows: Ints  # (m,)
    columns: Ints  # (m, gaps)
    deviations: Floats  # (batch, m, p), from the centre, with the expected value in each gap
    covariances: Floats  # (batch, m, gaps, gaps), given the rest of the row
    log_determinants: Floats  # (batch, m), of `covariances`


def gaps_a_row(gaps: Mask) -> Ints:
    """Count each row's gaps. They are few, and NumPy is slow to sum along short rows."""
    return np.bincount(np.flatnonzero(gaps) // gaps.shape[1], minlength=len(gaps))


def completions(centres: Floats, whiteners: Floats, Z: Floats, gaps: Mask) -> Iterator[Completion]:
    """Yield every row of `Z` that has a gap, completed under each Gaussian of a batch.

    The expected values are those that bring the row nearest to the centre, and its distance is
    then the marginal one. That is a least-squares problem, solved by QR so that an exact relation
    among the columns costs no digits.
    """
    counts = gaps_a_row(gaps)
    for n_gaps in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
        alike = np.flatnonzero(counts == n_gaps)
        for block in row_blocks(len(alike), centres.size * n_gaps // 4):
            rows = alike[block]
            columns = np.nonzero(gaps[rows])[1].reshape(-1, n_gaps)
            packed = np.packbits(gaps[rows], axis=1)
            keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
            _, firsts, pattern = np.unique(keys, return_index=True, return_inverse=True)
            bases, triangles = np.linalg.qr(whiteners.mT[:, columns[firsts]].mT)
            roots = np.linalg.inv(triangles)

            deviations = np.where(gaps[rows], 0, Z[rows] - centres[:, None])
            solvers = (roots @ bases.mT)[:, pattern]
            expected = -np.einsum("bmgp,bmp->bmg", solvers, deviations @ whiteners.mT)
            deviations[:, np.arange(len(rows))[:, None], columns] = expected
            log_determinants = 2 * np.log(np.abs(np.einsum("bmgg->bmg", roots))).sum(axis=2)
            covariances = (roots @ roots.mT)[:, pattern]
            yield Completion(rows, columns, deviations, covariances, log_determinants[:, pattern])


def filled_from_neighbours(Z: Floats) -> Floats:
    """Return standardised rows with each gap filled from the most similar row that has the cell.

    Unlike a mean or a regression, that leaves the clusters their places and their spread.
    """
    gaps = np.isnan(Z)
    if not gaps.any():
        return Z
    filled = np.where(gaps, 0, Z)
    values, known = squashed(filled), (~gaps).astype(float)
    # Their product is the sum of squared differences over the columns that both rows have.
    takers = np.hstack([np.square(values), -2 * values, known])
    givers = np.hstack([known, values, np.square(values)])
    for column in np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0)):
        lacking = np.flatnonzero(gaps[:, column])
        donors = np.flatnonzero(~gaps[:, column])[:_N_DONORS]
        # A cell that the donor lacks counts as a difference of one standard deviation.
        unshared = known[lacking] @ (1 - known[donors]).T * squashed(np.ones(1)) ** 2
        unlikeness = (takers[lacking] @ givers[donors].T + unshared).round(9)
        # Equally near donors take turns, or one value would fill so many gaps as to be a cluster.
        tied = (unlikeness == unlikeness.min(axis=1, keepdims=True)).cumsum(axis=1, dtype=np.int16)
        turns = np.arange(len(lacking)) % tied[:, -1]
        nearest = (tied > turns[:, None]).argmax(axis=1)
        filled[lacking, column] = Z[donors[nearest], column]
    return filled
