"""The method from end to end, for one k."""

from typing import Any, NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask
from ..._numeric.limits import chi_square_limit, per_row_level
from .clumps import find_clumps
from .estimation import Clusters, Estimation
from .groups import judge_groups, separations_between
from .rounds import Model
from .scoring import Scorer
from .search import Candidate, Search
from .tails import tail_stretch


class SampleFit(NamedTuple):
    """What the four steps found in the sample."""

    candidate: Candidate[Any]
    model: Model
    scorer: Scorer
    numbers: Ints  # each of the model's clusters among the scorer's groups
    stretch: float


def run_method(search: Search[Any], k: int) -> SampleFit:
    """Take the sample through the paper's four steps."""
    # Step 1: split the rows into k clusters.
    candidate = search.candidate_for(k)
    # Steps 2 and 3: estimate each cluster, remove the rows beyond every limit, and repeat.
    model = search.model_of(candidate)
    clusters, stretch = _final_clusters(model, search)
    # Step 4: judge whole clusters from the distances between them.
    scorer, numbers = _scorer(
        clusters, np.arange(len(clusters.sizes)) < len(model.distances), search
    )
    return SampleFit(candidate, model, scorer, numbers[: len(model.distances)], stretch)


def with_rarer_clumps(fit: SampleFit, lone: Floats, search: Search[Any]) -> SampleFit:
    """Add the clumps among a long table's `lone` outliers, too rare to have shown in the sample."""
    if not _seeks_clumps(fit.model, search):
        return fit
    clusters = fit.scorer.clusters
    more = _with_clumps(clusters, search.sample.space.transform(lone), 1, search)
    if len(more.sizes) == len(clusters.sizes):
        return fit
    scorer, numbers = _scorer(more, np.isin(np.arange(len(more.sizes)), fit.numbers), search)
    return fit._replace(scorer=scorer, numbers=numbers[fit.numbers])


def _final_clusters(model: Model, search: Search[Any]) -> tuple[Clusters, float]:
    """Return the model's clusters and any clumps, with limits and sizes for the whole table."""
    sample, modelled = search.sample, model.clusters
    estimation = Estimation(sample, search.settings)
    weight = sample.n_table_rows / len(sample.rows)
    limits = estimation.limits(modelled.sizes, modelled.dimensions, sample.Z.shape[1])
    clusters = modelled._replace(limits=limits, sizes=modelled.sizes * weight)
    removed = model.history[-1][1]
    if _seeks_clumps(model, search):
        clusters = _with_clumps(clusters, sample.Z[removed], weight, search)
    if search.settings.shape == "normal":
        return clusters, 1.0

    # A gap counts as an ordinary cell, and a recorded value as anywhere within its step.
    n_flat = sample.Z.shape[1] - modelled.dimensions
    rounding = np.maximum(modelled.gaussians.share_of(estimation.variance_floor) - n_flat, 0)
    distances = model.distances + estimation.n_gaps + rounding[:, None]
    dimensions = round(np.average(modelled.dimensions, weights=modelled.sizes))
    distances = (distances * (dimensions / modelled.dimensions[:, None])).min(axis=0)
    if len(clusters.sizes) > len(modelled.sizes):
        # A clump says nothing about the tail.
        clumps = clusters.take(np.arange(len(modelled.sizes), len(clusters.sizes)))
        inside = clumps.gaussians.squared_distances(sample.Z[removed]) <= clumps.limits[:, :1]
        distances = np.delete(distances, removed[inside.any(axis=0)])
    stretch = tail_stretch(distances, dimensions, _level(search)) ** _trust(modelled, search)
    stretched = clusters._replace(limits=clusters.limits * stretch)
    return _without_touching_clumps(stretched, len(modelled.sizes), search), stretch


def _trust(clusters: Clusters, search: Search[Any]) -> float:
    """Return how much of a heavy tail in the distances is the table's own, from 0 to 1.

    Few rows give MCD and OGK distances a tail of their own, which their limits already allow for.
    """
    if search.settings.covariance not in ("mcd", "ogk"):
        return 1.0
    shares = chi_square_limit(_level(search), clusters.dimensions) / clusters.limits[:, 0]
    return min(float(np.average(shares, weights=clusters.sizes)), 1)


def _seeks_clumps(model: Model, search: Search[Any]) -> bool:
    """A user who asks for fewer clusters than the table has does not want them back as clumps."""
    return not search.settings.as_published and model.history[0][0].sizes.size >= search.best_k


def _with_clumps(clusters: Clusters, Z: Floats, weight: float, search: Search[Any]) -> Clusters:
    largest = clusters.take(np.array([clusters.sizes.argmax()]))
    if (clumps := find_clumps(Z, largest, search.sample.variance_floor)) is None:
        return clusters
    both = clusters.joined(clumps._replace(sizes=clumps.sizes * weight))
    return _without_touching_clumps(both, len(clusters.sizes), search)


def _without_touching_clumps(clusters: Clusters, k: int, search: Search[Any]) -> Clusters:
    """Keep the first `k`, and those of the rest that are more than a piece of their tails."""
    if len(clusters.sizes) == k:
        return clusters
    apart = separations_between(clusters, _level(search))[:, :k].min(axis=1) > 1
    apart[:k] = True
    return clusters.take(apart)


def _scorer(clusters: Clusters, is_modelled: Mask, search: Search[Any]) -> tuple[Scorer, Ints]:
    """Judge the groups and number them: the kept ones first, and larger ones first."""
    groups = judge_groups(clusters, is_modelled, search.sample.n_table_rows, _level(search))
    order = np.lexsort((-clusters.sizes, groups.flagged))
    parts = clusters.take(order), groups.take(order)
    return Scorer(search.sample.space, *parts, not search.settings.as_published), np.argsort(order)


def _level(search: Search[Any]) -> float:
    return float(per_row_level(search.settings.alpha, search.sample.n_table_rows))
