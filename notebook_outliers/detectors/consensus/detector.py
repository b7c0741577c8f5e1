"""One verdict from both methods, over several k, estimators and cluster sizes."""

from typing import Any

import numpy as np

from ..._numeric.arrays import Floats
from ..base import Detector
from ..mahalanobis.detector import ClusterMahalanobis, seed_from
from ..shared_work import SharedWork
from .members import Panel, looks_clean

# The weights of the four views, in the order of `Panel.views`.
WEIGHTS = np.array([4, 1, 2, 2]) / 9
# On a log scale, the fence is this many times as far above the median score as its 80% quantile.
FENCE = 2.25


class Consensus(Detector):
    """Rank rows by what both methods say under many settings, and flag with no contamination rate.

    The score is a weighted mean of four views, each relative to its median: the MCD distance from
    the nearest population, the distance from the main clusters averaged over k, and the threshold
    graph's level averaged over four cluster sizes, in standardised and in whitened columns.

    Rows that `ClusterMahalanobis` flags are flagged. If the other rows are not plain
    normal clusters, so are the rows whose score is beyond a boxplot fence.

    Parameters
    ----------
    contamination : float or "auto"
        A share of rows to flag, in place of the fence.
    random_state : int, RandomState or None

    Attributes
    ----------
    mahalanobis_ : ClusterMahalanobis
        The fitted member whose clusters label the rows.
    views_ : ndarray, shape (n_rows, 4)
        Each row's squared distance in each view, over the median of that view.
    """

    def __init__(self, *, contamination: float | str = "auto", random_state: Any = 0) -> None:
        self.contamination = contamination
        self.random_state = random_state

    def _fit(self, X: Floats, shared: SharedWork) -> None:
        seed = seed_from(self.random_state)
        self.mahalanobis_ = ClusterMahalanobis(random_state=seed).fit(X, shared=shared)
        self.space_ = self.mahalanobis_.space_

        # Straightened columns would pull in the very tails that the ranking should order.
        plain = ClusterMahalanobis(shape="normal", random_state=seed)
        sample, search = plain.search(X, shared)
        self._panel = shared.get(("panel", seed), lambda: Panel.convene(sample, search))
        views = shared.get(("views", seed), lambda: self._panel.views(X))
        self._typical = _typical(views)
        self.views_ = views / self._typical
        combined = self.views_ @ WEIGHTS

        median, upper = np.quantile(combined, [0.5, 0.8]) + 1e-3
        self._fence = median * (upper / median) ** FENCE
        searches = (search, self.mahalanobis_.search(X, shared)[1])
        if any(looks_clean(one, self.mahalanobis_.is_outlier_) for one in searches):
            unflagged = combined[~self.mahalanobis_.is_outlier_]
            self._fence = max(self._fence, unflagged.max(initial=0) * 1.1)
            self.notes_.append(
                "The ordinary rows form normal clusters, so only clear cases are flagged."
            )
        scores = self._with_clear_cases(combined, self.mahalanobis_.outlier_scores_)
        self._divisor = self._cut(scores)
        self._record_verdicts(scores / self._divisor, self.mahalanobis_.nearest_cluster_)
        if len(sample.rows) < len(X):
            self.notes_.append(
                f"The views were fitted to {len(sample.rows):,} random rows. "
                f"All {len(X):,} rows were scored."
            )

    def _score(self, X: Floats) -> Floats:
        combined = self._panel.views(X) / self._typical @ WEIGHTS
        return self._with_clear_cases(combined, -self.mahalanobis_.score_samples(X)) / self._divisor

    def _with_clear_cases(self, combined: Floats, mahalanobis: Floats) -> Floats:
        """Put the fence at 1, and lift what the calibrated method flags just above it, in order."""
        scores = np.sqrt(combined / self._fence)
        return np.where(mahalanobis > 1, np.maximum(scores, 1.001 + scores / 100), scores)


def _typical(views: Floats) -> Floats:
    """Return each view's median, or more where most rows are identical and it would be zero."""
    median, high = np.quantile(views, [0.5, 0.9], axis=0)
    return np.maximum(median, high * 1e-3) + 1e-6
