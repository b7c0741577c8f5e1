"""Which columns part a row from the ordinary rows of its cluster, and what they should hold."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask, row_blocks
from .peers import MAX_CULPRITS, Peers

# The range quoted for a value given the row's other columns holds 98% of ordinary rows.
_RANGE_IN_SIGMAS = 2.33
_FAR_IN_SIGMAS = 4.0


class Account(NamedTuple):
    """One row against its peers.

    `expected` is the range of each culprit given the row's sound columns, and `partners` has the
    sound column that does most to set that range, or -1. `extremes` are the two columns farthest
    from the peers' mean, and `n_far` counts the columns, culprits aside, that are very far.
    """

    peers: Peers
    culprits: list[int]
    expected: list[list[float]]
    partners: list[int]
    extremes: list[int]
    n_far: int


def accounts(groups: Sequence[Peers], X: Floats, homes: Ints | None = None) -> Iterator[Account]:
    """Set each row against its home cluster, or else the one it fits with fewest faults."""
    clusters = np.array([peers.cluster for peers in groups])[:, None]
    for block in row_blocks(*X.shape):
        rows = X[block]
        departures = [peers.departures(rows) for peers in groups]
        costs = np.array([departure.cost for departure in departures])
        if homes is not None:
            costs[clusters == homes[block]] = -np.inf
        choice = costs.argmin(axis=0)
        placed: dict[int, Account] = {}
        for g in np.unique(choice).tolist():
            members = np.flatnonzero(choice == g)
            found = _accounts(groups[g], rows[members], departures[g].culprits[members])
            placed.update(zip(members.tolist(), found, strict=True))
        yield from (placed[i] for i in range(len(rows)))


def _accounts(peers: Peers, X: Floats, culprits: Ints) -> list[Account]:
    z, gaps = peers.completed(X), np.isnan(X)
    distances = np.where(gaps, -1.0, np.abs(z))
    extremes = np.argsort(-distances, axis=1, kind="stable")[:, :2]
    extremes[np.take_along_axis(gaps, extremes, axis=1)] = -1
    n_culprits = (culprits >= 0).sum(axis=1)
    expected = np.zeros((*culprits.shape, 2))
    partners = np.full(culprits.shape, -1)
    for size in range(1, MAX_CULPRITS + 1):
        if len(rows := np.flatnonzero(n_culprits == size)):
            found = _given_the_rest(peers, z[rows], gaps[rows], culprits[rows, :size])
            expected[rows, :size], partners[rows, :size] = found
    blamed = (culprits[:, :, None] == np.arange(z.shape[1])).any(axis=1)
    n_far = ((distances > _FAR_IN_SIGMAS) & ~blamed).sum(axis=1)
    arrays = (n_culprits, culprits, expected, partners, extremes, n_far)
    return [
        Account(peers, columns[:size], ranges, predictors, [j for j in ends if j >= 0], far)
        for size, columns, ranges, predictors, ends, far in zip(
            *(array.tolist() for array in arrays), strict=True
        )
    ]


def _given_the_rest(peers: Peers, z: Floats, gaps: Mask, culprits: Ints) -> tuple[Floats, Ints]:
    """Return the range of each culprit given the other columns, and its chief predictor."""
    sound = z.copy()
    np.put_along_axis(sound, culprits, 0.0, axis=1)
    covariance = np.linalg.inv(peers.precision[culprits[:, :, None], culprits[:, None, :]])
    pushes = -(covariance @ peers.precision[culprits]) * sound[:, None, :]
    centre = pushes.sum(axis=2)
    reach = _RANGE_IN_SIGMAS * np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
    away = pushes * np.sign(centre - np.take_along_axis(z, culprits, axis=1))[:, :, None]
    away *= ~gaps[:, None, :]
    partners = np.where(away.max(axis=2) > 0, away.argmax(axis=2), -1)
    ends = np.stack([centre - reach, centre + reach], axis=2)
    ranges = ends * peers.scale[culprits, None] + peers.mean[culprits, None]
    # A normal model would quote a negative weight where no row has one.
    lowest, highest = peers.sample.min(axis=0), peers.sample.max(axis=0)
    return np.clip(ranges, lowest[culprits, None], highest[culprits, None]), partners
