"""One ranking from the distances of both methods."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
from sklearn.utils import Tags

from ..._numeric.arrays import Floats, Mask
from ..._numeric.seeding import seed_from
from ..base import Detector
from ..mahalanobis import ClusterMahalanobis
from ..result import DetectorResult, GroupVerdicts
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

    The top of that ranking is flagged: as many rows as lie beyond normal limits, or far from every
    cluster of the graph if those are more. That is at most a tenth of the table, but never fewer
    than `ClusterMahalanobis` flags. Cells may be NaN.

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def result_(self) -> DetectorResult:
        """The verdicts on the training rows, with the groups of `mahalanobis_`."""
        result, groups = super().result_, self._groups()
        sizes, n_flagged = (
            np.bincount(groups.labels + 1, weights, len(groups.flagged) + 1)[1:]
            for weights in (None, result.is_outlier)
        )
        flagged = self._left_out & (2 * n_flagged > sizes)
        own_scores = np.where(self._in_left_out_group(), groups.own_scores, result.scores)
        clusters = np.full(len(flagged) + 1, -1)
        clusters[groups.labels[~result.is_outlier]] = result.nearest_cluster[~result.is_outlier]
        clusters = np.where(flagged, -1, clusters[:-1])
        groups = replace(groups, own_scores=own_scores, flagged=flagged, clusters=clusters)
        return replace(result, groups=groups)

    def _groups(self) -> GroupVerdicts:
        return cast(GroupVerdicts, self.mahalanobis_.result_.groups)

    def _in_left_out_group(self) -> Mask:
        return np.append(self._left_out, False)[self._groups().labels]

    def _fit(self, X: Floats, shared: SharedWork) -> None:
        seed = seed_from(self.random_state)
        self.mahalanobis_ = ClusterMahalanobis(random_state=seed).fit(X, shared=shared)
        member = self.mahalanobis_.result_
        self.space_ = self.mahalanobis_.space_

        self._left_out = _small_separate_groups(self._groups())
        ordinary = ~member.is_outlier & ~self._in_left_out_group()
        self._views = shared.get(
            ("views", seed), lambda: Views(X, ordinary, member.nearest_cluster, seed)
        )
        squared, over_limit = shared.get(("measured", seed), lambda: self._views.measure(X))
        self._typical = _typical(squared)
        self.views_ = squared / self._typical
        combined = np.sqrt(self.views_ @ WEIGHTS)

        n_left_out, n_beyond = int(np.sum(~ordinary)), int(np.sum(over_limit > 1))
        n_isolated = n_left_out + round(self._views.isolated_share * (len(X) - n_left_out))
        n_flagged = max(min(max(n_beyond, n_isolated), int(MOST_FLAGGED * len(X))), n_left_out)
        self._divisor = _cut_below(combined, n_flagged, np.sqrt(over_limit.max()))
        self._divisor *= self._cut(combined / self._divisor)
        self._record_verdicts(combined / self._divisor, member.nearest_cluster)
        if self._views.n_sampled < len(X):
            self.notes_.append(
                f"The views were fitted to {self._views.n_sampled:,} random rows. "
                "The others were only scored."
            )

    def _score(self, X: Floats) -> Floats:
        return np.sqrt(self._views.measure(X)[0] / self._typical @ WEIGHTS) / self._divisor


def _small_separate_groups(groups: GroupVerdicts) -> Mask:
    """Return the groups to measure against the others: the flagged, and the small and separate."""
    shares = np.bincount(groups.labels + 1, minlength=len(groups.flagged) + 1)[1:] / len(
        groups.labels
    )
    small = groups.separate & (shares <= MOST_FLAGGED)
    # More of them than could be flagged are the table's own structure.
    return groups.flagged | (small & (shares[small].sum() <= MOST_FLAGGED))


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
