"""Choose the columns' scales and k, by the criterion."""

from typing import Any

import numpy as np

from ..._numeric.shifted_log import ShiftedLog
from ..shared_work import SharedWork
from .mixture_search import MixtureSearch
from .rounds_search import RoundsSearch
from .sample import SEARCH_ROWS, Sample
from .search import Search
from .settings import Settings

# Each further range of k is tried only while the best k is at the top of the last.
RANGE_TOPS = (6, 12, 20)
# A logarithm pulls outliers in along with the tail, so the evidence for it must be very strong
# (Kass and Raftery 1995).
CLEAR_GAIN = 10


def run_search(sample: Sample, settings: Settings, shared: SharedWork) -> Search[Any]:
    """Search the plain columns and, where some are lopsided, their logarithms too."""
    first, *later = RANGE_TOPS if settings.max_clusters == "auto" else [int(settings.max_clusters)]

    def search_with(logs: dict[int, ShiftedLog]) -> Search[Any]:
        rows = sample.with_logs(dict(sorted(logs.items())))
        if settings.is_robust_mixture:
            return MixtureSearch(rows, settings)
        return RoundsSearch(rows, settings, shared)

    sure, doubtful = _logs_for(sample) if settings.shape == "auto" else ({}, {})
    search = search_with(sure | doubtful)
    search.try_up_to(first)
    if doubtful:
        # Clusters of unequal size make a column lopsided too, and a logarithm breaks a relation
        # such as total = a + b. Only the criterion can tell.
        plain = search_with(sure)
        plain.try_like(search)
        gain = plain.rank(plain.best) - search.rank(search.best)
        if gain <= CLEAR_GAIN and not plain.best.has_broken_down:
            search = plain
    for top in later:
        # One cluster can beat a few pieces of a ring, and still lose to many.
        several = [one for k, one in search.candidates.items() if k > 1]
        if min(several, key=search.rank, default=search.best).n_tried == search.top:
            search.try_up_to(top)
    return search


def _logs_for(sample: Sample) -> tuple[dict[int, ShiftedLog], dict[int, ShiftedLog]]:
    """Return logarithms for the lopsided columns: those to take, and those to try.

    The criterion has next to no view of a column that is mostly empty, or mostly one value.
    """
    sure: dict[int, ShiftedLog] = {}
    doubtful: dict[int, ShiftedLog] = {}
    for column, values in enumerate(np.sort(sample.Z.T)):
        if not len(ordered := values[: np.searchsorted(values, np.nan)]):
            continue
        n_seen = min(len(ordered), SEARCH_ROWS)
        if log := ShiftedLog.fit_beside_ties(ordered, n_seen):
            sure[column] = log
        elif log := ShiftedLog.fit(ordered, n_seen):
            (doubtful if sample.is_clustered[column] else sure)[column] = log
    return sure, doubtful
