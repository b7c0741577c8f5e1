"""Steps 1 to 3: cluster, test every row against every cluster, remove, and repeat."""

from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints
from ..._numeric.likelihood import smallest_cluster
from ..._numeric.progress import checkpoint
from ...cluster.splitters import Splitter
from .estimation import Clusters, Estimation

# Where removed rows may return, a few can go in and out for ever.
MOST_ROUNDS = 8


class Model(NamedTuple):
    """Where steps 1 to 3 ended, from one first partition."""

    clusters: Clusters
    labels: Ints  # -1 on removed rows
    distances: Floats  # squared, (clusters, n)
    history: list[tuple[Clusters, Ints]]  # each round's clusters, and the rows out after it


def paper_rounds(labels: Ints, estimation: Estimation, splitter: Splitter | None) -> Model | None:
    """Follow the paper from step 1's `labels`: a removed row stays out, and k stays as it is.

    With no `splitter`, rows keep their clusters. There is no model if no cluster is large enough.
    """
    Z, k = estimation.sample.Z, labels.max() + 1
    model, history = None, []
    for _ in range(len(Z)):
        checkpoint("Testing rows", 0)
        # Step 2: a row is an outlier in too small a cluster, or beyond the limit of every one.
        labels = without_small_clusters(labels, smallest_cluster(Z.shape[1]))
        if labels.max() < 0:
            break
        clusters = estimation.estimate(labels)
        distances = clusters.gaussians.squared_distances(Z)
        beyond = (estimation.ratios(clusters, distances, labels) > 1).all(axis=0)
        remaining = np.where(beyond, -1, labels)
        history.append((clusters, np.flatnonzero(remaining < 0)))
        model = Model(clusters, labels, distances, history)

        # Step 3: remove the outliers and go back to step 1, until none goes.
        has_all_clusters = splitter is None or len(clusters.sizes) == k
        if has_all_clusters and np.array_equal(remaining, labels):
            break
        labels = remaining
        if splitter and has_all_clusters:
            labels = splitter.resplit(labels, k)
        elif splitter and np.count_nonzero(labels >= 0) > k:
            labels = splitter.split(np.array([k]), labels >= 0)[0]
    return model


def calibrated_rounds(
    labels: Ints, estimation: Estimation, splitter: Splitter | None, least: int
) -> Model | None:
    """As `paper_rounds`, but a row returns once it fits, and k falls with each small cluster."""
    model, history, last = None, [], None
    for number in range(MOST_ROUNDS):
        checkpoint("Testing rows", number / MOST_ROUNDS)
        labels = without_small_clusters(labels, least)
        if labels.max() < 0:
            break
        clusters = estimation.estimate(labels, last)
        distances, log_determinants = clusters.gaussians.marginals(estimation.sample.Z)
        ratios = estimation.ratios(clusters, distances, labels)
        remaining = labels.copy()
        remaining[labels < 0] = ratios[:, labels < 0].argmin(axis=0)
        if len(gappy := np.flatnonzero(estimation.n_gaps)):
            # Step 1 placed these rows by stand-ins, which can make a cluster of their own.
            costs = distances[:, gappy] + log_determinants[:, gappy]
            remaining[gappy] = (costs - 2 * np.log(clusters.sizes)[:, None]).argmin(axis=0)
        remaining[ratios.min(axis=0) > 1] = -1
        history.append((clusters, np.flatnonzero(remaining < 0)))
        model = Model(clusters, labels, distances, history)

        if np.array_equal(remaining, labels) and estimation.has_converged(last, clusters.gaussians):
            break
        labels = splitter.resplit(remaining, len(distances)) if splitter else remaining
        last = clusters.gaussians
    return model


def one_cluster(estimation: Estimation) -> Model:
    """Return all the rows as one cluster, for when the rounds leave none that is large enough."""
    labels = np.zeros(len(estimation.sample.rows), dtype=np.intp)
    clusters = estimation.estimate(labels)
    distances = clusters.gaussians.squared_distances(estimation.sample.Z)
    return Model(clusters, labels, distances, [(clusters, np.arange(0))])


def without_small_clusters(labels: Ints, least: int) -> Ints:
    """Remove the rows of clusters under `least` rows, and number the other clusters from 0."""
    large = np.bincount(labels + 1) >= least
    large[0] = False
    return np.where(large, large.cumsum() - 1, -1)[labels + 1]
