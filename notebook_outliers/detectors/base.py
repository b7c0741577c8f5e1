"""What every detector shares: scikit-learn's outlier interface, on scores that flag above 1."""

from abc import ABC, abstractmethod
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._numeric.arrays import Floats, Ints
from .._numeric.space import ColumnSpace
from .shared_work import SharedWork


class Detector(OutlierMixin, BaseEstimator, ABC):
    """Base of the package's detectors.

    Attributes
    ----------
    is_outlier_ : ndarray of bool, shape (n_rows,)
        The verdict on each training row.
    outlier_scores_ : ndarray, shape (n_rows,)
        Larger is odder, and above 1 is flagged.
    cluster_labels_ : ndarray of int, shape (n_rows,)
        From 0 to `n_clusters_` - 1, and -1 on exactly the outliers.
    nearest_cluster_ : ndarray of int, shape (n_rows,)
        As `cluster_labels_`, but an outlier has the cluster that it is closest to.
    n_clusters_ : int
        The number of clusters that hold inliers.
    space_ : ColumnSpace
        The coordinates in which distances were measured.
    notes_ : list of str
        Whatever the fit adapted, in plain sentences.
    offset_ : float
        Always -1, since `score_samples` is minus the outlier score.
    """

    contamination: float | str
    space_: ColumnSpace
    notes_: list[str]

    def fit(self, X: ArrayLike, y: Any = None, *, shared: SharedWork | None = None) -> Self:
        """Fit to the rows of `X`. `shared` holds work to reuse from other fits to the same `X`."""
        if self.contamination != "auto" and not (
            isinstance(self.contamination, Real) and 0 < float(self.contamination) <= 0.5
        ):
            raise ValueError(
                "contamination must be 'auto' or a share above 0 and up to 0.5, "
                f"not {self.contamination!r}."
            )
        matrix = validate_data(self, X, dtype=np.float64)
        self.notes_ = []
        self._fit(matrix, shared or SharedWork())
        self.offset_ = -1.0
        return self

    def fit_predict(self, X: ArrayLike, y: Any = None, **fit_params: Any) -> Ints:
        """Fit, and return -1 for each outlier and 1 for each inlier."""
        return np.where(self.fit(X, **fit_params).is_outlier_, -1, 1)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return minus the outlier score of each row: lower is odder, as scikit-learn has it."""
        check_is_fitted(self, "offset_")
        return -self._score(validate_data(self, X, dtype=np.float64, reset=False))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return a value per row that is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Ints:
        """Return -1 for each outlier and 1 for each inlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @abstractmethod
    def _fit(self, X: Floats, shared: SharedWork) -> None:
        """Fit the model, set `space_`, and call `_record_verdicts`."""

    @abstractmethod
    def _score(self, X: Floats) -> Floats:
        """Return the outlier score of any rows."""

    def _cut(self, scores: Floats) -> float:
        """Return the divisor of `scores` that leaves the requested share of them above 1."""
        if self.contamination == "auto":
            return 1.0
        cut = float(np.quantile(scores, 1 - float(self.contamination)))
        return max(cut, float(scores.max()) * 1e-12) or 1.0

    def _record_verdicts(self, scores: Floats, nearest: Ints) -> None:
        """Store the verdicts, given each row's score and its nearest cluster (any numbers >= 0)."""
        self.outlier_scores_ = scores
        self.is_outlier_ = scores > 1
        occupied = np.bincount(nearest[~self.is_outlier_], minlength=nearest.max() + 1) > 0
        self.n_clusters_ = int(occupied.sum())
        self.nearest_cluster_ = np.maximum(np.cumsum(occupied) - 1, 0)[nearest]
        self.cluster_labels_ = np.where(self.is_outlier_, -1, self.nearest_cluster_)
