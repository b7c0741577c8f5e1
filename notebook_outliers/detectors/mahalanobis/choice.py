"""Choose the columns' scales and k, by the criterion."""

from typing import Any

import numpy as np

from ..._numeric.arrays import Mask
from ..._numeric.shifted_log import ShiftedLog
from ..shared_work import SharedWork
from .estimation import Estimation
from .mixture_search import MixtureSearch
from .rounds_search import RoundsSearch
from .sample import Sample
from .search import Search
from .settings import Settings

# Each further range of k is tried only while the best k is at the top of the last.
RANGE_TOPS = (6, 12, 20)
# The others fix a column if they leave less than this share of its variance, as rounding does.
UNEXPLAINED = 1e-3
# A logarithm pulls outliers in along with the tail, so the evidence for it must be very strong
# (Kass and Raftery 1995).
CLEAR_GAIN = 10


def run_search(sample: Sample, settings: Settings, shared: SharedWork) -> Search[Any]:
    """Search the plain columns and, where some are lopsided, their logarithms too."""
    first, *later = RANGE_TOPS if settings.max_clusters == "auto" else [int(settings.max_clusters)]

    def searched(rows: Sample) -> Search[Any]:
        search: Search[Any] = (
            MixtureSearch(rows, settings)
            if settings.is_robust_mixture
            else RoundsSearch(rows, settings, shared)
        )
        search.try_up_to(first)
        return search

    search = searched(sample)
    if settings.shape == "auto" and (logs := _logs_to_try(search)):
        # Clusters of unequal size make a column lopsided too, so only the criterion can tell.
        other = searched(sample.with_logs(logs))
        gain = search.rank(search.best) - other.rank(other.best)
        if gain > CLEAR_GAIN or not search.head.is_clustered[list(logs)].any():
            search = other
    for top in later:
        # One cluster can beat a few pieces of a ring, and still lose to many.
        several = [one for k, one in search.candidates.items() if k > 1]
        if min(several, key=search.rank, default=search.best).n_tried == search.top:
            search.try_up_to(top)
    return search


def _logs_to_try(search: Search[Any]) -> dict[int, ShiftedLog]:
    logs = {}
    for column, ordered in enumerate(np.sort(search.sample.Z.T)):
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        if len(ordered) and (log := ShiftedLog.fit(ordered) or ShiftedLog.fit_beside_ties(ordered)):
            logs[column] = log
    # A logarithm would break a relation such as total = a + b, which is worth more than it is.
    related = _related_columns(search) if logs else []
    return {column: log for column, log in logs.items() if not related[column]}


def _related_columns(search: Search[Any]) -> Mask:
    gaussians = Estimation(search.head, search.settings).estimate(search.best.labels).gaussians
    precisions = np.square(gaussians.whiteners).sum(axis=1)
    return (precisions * np.einsum("bii->bi", gaussians.covariances) > 1 / UNEXPLAINED).all(axis=0)
