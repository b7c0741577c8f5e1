"""Where the mixture's EM starts from."""

import numpy as np
from scipy.cluster.hierarchy import ward

from .._numeric.arrays import Floats, Ints, Mask
from .._numeric.seeding import plus_plus, squared_gaps

# Ward's tree costs the square of the rows, so it takes the first ones, which are in random order.
START_ROWS = 250
_N_SPACINGS = 20


def first_memberships(
    Z: Floats, variance_floor: Floats, counts: Ints, seed: int, n_seeded: int = 8
) -> tuple[Mask, int]:
    """Return the memberships of every start of every count, and the number of starts a count.

    Three kinds find different things: Ward's tree finds many separate clusters, the cells around
    seeds find round ones, and the seeds' close neighbours find thin, crossing or tiny ones.
    """
    rng = np.random.default_rng(seed)
    n_rows, n_columns = Z.shape
    Z = _evenly_filled(Z, variance_floor)
    reach = 4 * np.median(np.square(Z).sum(axis=1)) + 1e-9
    caps = np.resize([reach, reach / 4, np.inf, reach], n_seeded)
    by_cell, by_neighbours = np.split(squared_gaps(Z, Z[plus_plus(Z, counts.max(), caps, rng)]), 2)
    n_neighbours = min(max(n_rows // 16, 2 * n_columns + 2), n_rows // 2)
    neighbours = by_neighbours <= _just_past(by_neighbours, n_neighbours)
    branches = np.full((len(counts), n_rows), -1)
    branches[:, :START_ROWS] = _cut_ward_tree(Z[:START_ROWS], counts)

    starts = []
    for count, branch in zip(counts, branches, strict=True):
        cells = by_cell[:, :count] == by_cell[:, :count].min(axis=1, keepdims=True)
        starts += [branch == np.arange(count)[:, None], *cells, *neighbours[:, :count]]
    return np.vstack(starts), n_seeded + 1


def ward_labels(Z: Floats, variance_floor: Floats, counts: Ints) -> Ints:
    """Return the first kind of start by itself, as labels (counts, n)."""
    return _cut_ward_tree(_evenly_filled(Z, variance_floor), counts)


def _evenly_filled(Z: Floats, variance_floor: Floats) -> Floats:
    Z = np.clip(Z, -1e4, 1e4)
    return Z / _occupied_lengths(Z, variance_floor)


def _just_past(gaps: Floats, rank: int) -> Floats:
    """Return a radius that holds all ties with the gap of this rank, however they were rounded."""
    return np.partition(gaps, rank)[..., rank, None] * (1 + 1e-6) + 1e-9


def _occupied_lengths(Z: Floats, variance_floor: Floats) -> Floats:
    """Return the length that each column's values fill, not counting the gaps between clusters.

    Standardising squeezes exactly the columns that separate clusters. This scale, the geometric
    mean of spacings (Vasicek's estimate of entropy), does not.
    """
    ordered = np.sort(Z, axis=0)
    lag = max(len(Z) // _N_SPACINGS, 1)
    spacings = ordered[lag:] - ordered[:-lag] + np.sqrt(variance_floor) + 1e-4
    return np.exp(np.log(spacings).mean(axis=0)) * _N_SPACINGS


def _cut_ward_tree(Z: Floats, counts: Ints) -> Ints:
    """Return labels (counts, n). SciPy's own cuts spend as long on checks as the EM takes."""
    n_rows = len(Z)
    nodes = np.arange(2 * n_rows - 1)
    parents = nodes.copy()
    parents[ward(Z)[:, :2].astype(int)] = nodes[n_rows:, None]
    exists = nodes < 2 * n_rows - counts[:, None]
    tops = np.where(exists[:, parents], parents, nodes)
    numbers = np.cumsum(exists & (tops == nodes), axis=1) - 1
    lines = np.arange(len(counts))[:, None]
    for _ in range(n_rows.bit_length()):
        tops = tops[lines, tops]
    return numbers[lines, tops[:, :n_rows]]
