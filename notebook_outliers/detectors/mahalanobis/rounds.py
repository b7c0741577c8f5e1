"""Steps 1 to 3: cluster, test every row against every cluster, remove, and repeat."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..._numeric.arrays import Floats, Ints, Mask
from ..._numeric.em import memberships_of
from ..._numeric.progress import checkpoint
from ...cluster.splitters import Splitter
from .estimation import Clusters, Estimation

# Where removed rows may return, a few can go in and out for ever.
_MAX_ROUNDS_WITH_RETURN = 8
# The share of a cluster's rows inside another's limit that makes it a continuation of that one.
TOUCHING = 0.3
# So many clusters in one population are tracing a shape, not a few normal groups.
_CHAIN = 4


class Model(NamedTuple):
    """Where steps 1 to 3 ended, from one first partition."""

    clusters: Clusters
    labels: Ints  # -1 on removed rows
    distances: Floats  # squared, (clusters, n)
    history: list[tuple[Clusters, Ints]]  # each round's clusters, and the rows out after it

    def completed_labels(self) -> Ints:
        """Return the labels with each removed row in its likeliest cluster."""
        return np.where(self.labels < 0, self.clusters.likeliest(self.distances), self.labels)

    def populations(self) -> Ints:
        """Return each cluster's population, which joins the clusters that run into one another."""
        return connected_components(self.overlaps() > TOUCHING, directed=False)[1]

    def in_chain(self, kept: Mask) -> Mask:
        """Return which of the kept clusters trace a curved population together."""
        populations = self.populations()
        return kept & (np.bincount(populations, weights=kept)[populations] >= _CHAIN)

    def overlaps(self) -> Floats:
        """Return the share of each cluster's rows (down) inside each cluster's limit (across)."""
        members = self.labels == np.arange(len(self.distances))[:, None]
        inside = self.distances <= self.clusters.limits[:, None]
        return members.astype(float) @ inside.T / self.clusters.sizes[:, None]

    def reordered(self, order: Ints) -> "Model":
        """Return the model with its clusters numbered in the given order."""
        labels = np.append(np.argsort(order), -1)[self.labels]
        history = [*self.history[:-1], (self.clusters.take(order), self.history[-1][1])]
        return Model(self.clusters.take(order), labels, self.distances[order], history)


def smallest_cluster(n_columns: int) -> int:
    """Return the fewest rows from which the paper trusts a covariance."""
    return 2 * n_columns + 2


def run_rounds(labels: Ints, estimation: Estimation, splitter: Splitter | None) -> list[Model]:
    """Take each first partition, a line of `labels`, through the rounds, all in one batch.

    As published, a removed row stays out and k stays as it is. Otherwise a row returns once it
    fits, and k falls when a cluster is too small. With no `splitter`, rows keep their clusters.
    """
    Z, as_published = estimation.Z, estimation.as_published
    least = smallest_cluster(Z.shape[1])
    models: dict[int, Model] = {}
    histories: dict[int, list[tuple[Clusters, Ints]]] = {line: [] for line in range(len(labels))}
    wanted = labels.max(axis=1) + 1
    active = np.arange(len(labels))

    for _ in range(len(Z) if as_published else _MAX_ROUNDS_WITH_RETURN):
        checkpoint("Testing rows", len(models) / len(histories))
        labels, counts = _dissolve_small_clusters(labels, least)
        active, labels, counts = active[counts > 0], labels[counts > 0], counts[counts > 0]
        if not len(active):
            break
        members = memberships_of(labels, counts)
        clusters = estimation(members)
        distances = clusters.gaussians.squared_distances(Z)
        limits = np.where(members, clusters.member_limits[:, None], clusters.limits[:, None])
        ratios = distances / limits

        unsettled = []
        for position, (line, stop) in enumerate(
            zip(active.tolist(), np.cumsum(counts), strict=True)
        ):
            own = slice(stop - counts[position], stop)
            before = labels[position].copy()
            after = labels[position] = _test_rows(before, ratios[own], may_return=not as_published)
            histories[line].append((clusters.take(own), np.flatnonzero(after < 0)))
            models[line] = Model(clusters.take(own), before, distances[own], histories[line])
            lost_a_cluster = as_published and splitter and counts[position] < wanted[line]
            if lost_a_cluster or not np.array_equal(after < 0, before < 0):
                unsettled.append(position)
        active, labels, counts = active[unsettled], labels[unsettled], counts[unsettled]
        if not len(active):
            break
        if splitter is not None:
            labels = _recluster(
                splitter, labels, counts, wanted[active] if as_published else counts
            )
    return [models[line] for line in sorted(models)]


def _dissolve_small_clusters(labels: Ints, least: int) -> tuple[Ints, Ints]:
    """Remove the rows of clusters under `least` rows; return new labels and the clusters left."""
    n_slots = labels.max() + 2
    slots = labels + 1 + n_slots * np.arange(len(labels))[:, None]
    large = (
        np.bincount(slots.ravel(), minlength=n_slots * len(labels)).reshape(-1, n_slots) >= least
    )
    large[:, 0] = False
    numbers = np.where(large, large.cumsum(axis=1) - 1, -1)
    return numbers.ravel()[slots], large.sum(axis=1)


def _test_rows(labels: Ints, ratios: Floats, may_return: bool) -> Ints:
    """Remove the rows that are beyond the limit of every cluster."""
    labels = labels.copy()
    if may_return:
        out = np.flatnonzero(labels < 0)
        labels[out] = ratios[:, out].argmin(axis=0)
    labels[ratios.min(axis=0) > 1] = -1
    return labels


def _recluster(splitter: Splitter, labels: Ints, counts: Ints, wanted: Ints) -> Ints:
    """Go on from the last partition, or start afresh where it has fewer clusters than wanted."""
    whole = counts == wanted
    if whole.any():
        labels[whole] = splitter.resplit(labels[whole], counts[whole])
    for line in np.flatnonzero(~whole):
        rows = labels[line] >= 0
        if rows.sum() > wanted[line]:
            labels[line] = splitter.split(wanted[[line]], rows)[0]
    return labels
