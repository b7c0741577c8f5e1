"""One ranking from the distances of both methods."""

from typing import Any

import numpy as np

from ..._numeric.arrays import Floats
from ..base import Detector
from ..mahalanobis import ClusterMahalanobis
from ..parameters import seed_from
from ..shared_work import SharedWork
from .views import Views

# Half for the Mahalanobis distance and half for the graph, in the order of `Views.measure`.
WEIGHTS = np.array([2, 1, 1]) / 4
# A heavy tail can put a third of a table beyond a normal limit, and nobody reads such a list.
MOST_FLAGGED = 0.1


class Consensus(Detector):
    """Rank rows by the mean of both methods' distances, and flag with no contamination rate.

    The score is a weighted mean of three views, each relative to its median: the MCD distance from
    the nearest population, and the threshold graph's merge height in standardised and in whitened
    columns. A row need not be odd in every view.

    The top of that ranking is flagged: as many rows as normal populations cannot account for, up to
    a tenth of the table, and never fewer than `ClusterMahalanobis` flags.

    Parameters
    ----------
    contamination : float or "auto"
        A share of rows to flag, in place of that count.
    random_state : int, RandomState or None

    Attributes
    ----------
    mahalanobis_ : ClusterMahalanobis
        The fitted member whose clusters label the rows.
    views_ : ndarray, shape (n_rows, 3)
        Each row's squared distance in each view, over the median of that view.
    """

    def __init__(self, *, contamination: float | str = "auto", random_state: Any = 0) -> None:
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: Floats, shared: SharedWork) -> None:
        seed = seed_from(self.random_state)
        self.mahalanobis_ = ClusterMahalanobis(random_state=seed).fit(X, shared=shared)
        member = self.mahalanobis_.result_
        self.space_ = self.mahalanobis_.space_

        self._views = shared.get(("views", seed), lambda: Views(X, member, seed))
        squared, over_limit = shared.get(("measured", seed), lambda: self._views.measure(X))
        self._typical = _typical(squared)
        self.views_ = squared / self._typical
        combined = np.sqrt(self.views_ @ WEIGHTS)

        beyond = min(np.count_nonzero(over_limit > 1), int(MOST_FLAGGED * len(X)))
        n_flagged = max(beyond, np.count_nonzero(member.is_outlier))
        self._divisor = _cut_below(combined, n_flagged, np.sqrt(over_limit.max()))
        self._divisor *= self._cut(combined / self._divisor)
        self._record_verdicts(combined / self._divisor, member.nearest_cluster)
        if self._views.n_sampled < len(X):
            self.notes_.append(
                f"The views were fitted to {self._views.n_sampled:,} random rows. "
                f"All {len(X):,} rows were scored."
            )

    def _score(self, X: Floats) -> Floats:
        return np.sqrt(self._views.measure(X)[0] / self._typical @ WEIGHTS) / self._divisor


def _typical(views: Floats) -> Floats:
    """Return each view's median, or more where most rows are identical and it would be zero."""
    median, high = np.quantile(views, [0.5, 0.9], axis=0)
    return np.maximum(median, high * 1e-3) + 1e-6


def _cut_below(scores: Floats, n_flagged: int, nearest_to_limit: float) -> float:
    """Return a cut between the `n_flagged` largest scores and the others.

    With none to flag, the top score stays as far below the cut as any row does below its limit.
    """
    if not n_flagged:
        return float(scores.max() / np.clip(nearest_to_limit, 0.1, 1))
    top = -np.partition(-scores, [n_flagged - 1, n_flagged])
    return float(np.sqrt(top[n_flagged - 1] * top[n_flagged]))
