"""Fit any detector, ours or another library's, and read its verdicts in one form."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, ClusterMixin, DensityMixin, OutlierMixin, clone
from sklearn.pipeline import Pipeline

from .._numeric.arrays import Floats, Ints, Mask
from .base import Detector
from .mahalanobis.detector import ClusterMahalanobis
from .shared_work import SharedWork


class Verdicts(NamedTuple):
    """One entry per row of a matrix. Larger scores are odder."""

    scores: Floats
    is_outlier: Mask
    nearest_cluster: Ints

    def read_only(self) -> "Verdicts":
        views = [np.asarray(array).view() for array in self]
        for view in views:
            view.flags.writeable = False
        return Verdicts(*views)


def fresh_detector(detector: Any) -> Any:
    """Return an unfitted copy, so that the caller's detector and earlier reports stay as is."""
    if detector is None:
        return ClusterMahalanobis()
    if isinstance(detector, type):
        raise TypeError(f"Pass a detector, not its class: write {detector.__name__}().")
    if not _finds_outliers(last := final_step(detector)):
        raise TypeError(
            "detector must be an outlier detector from this package, scikit-learn or PyOD, or a "
            f"Pipeline that ends in one, such as ClusterMahalanobis(). Got {last!r}."
        )
    copy = clone(detector, safe=False)
    # Without a seed neither a second run nor the generated code would give these verdicts.
    if hasattr(copy, "get_params"):
        settings = copy.get_params().items()
        seeds = {name: 0 for name, v in settings if name.endswith("random_state") and v is None}
        if seeds:
            copy.set_params(**seeds)
    return copy


def _finds_outliers(detector: Any) -> bool:
    if isinstance(detector, OutlierMixin) or _is_pyod(detector):
        return True
    if isinstance(detector, ClusterMixin):
        # DBSCAN, HDBSCAN and OPTICS label their outliers -1.
        return hasattr(detector, "min_samples")
    if isinstance(detector, ClassifierMixin | DensityMixin):
        return False
    scores = hasattr(detector, "decision_function") or hasattr(detector, "score_samples")
    return scores and hasattr(detector, "predict")


def final_step(detector: Any) -> Any:
    """Return the detector at the end of a Pipeline, or the detector itself."""
    return final_step(detector.steps[-1][1]) if isinstance(detector, Pipeline) else detector


def detector_name(detector: Any) -> str:
    """Return the class name of the step that gives the verdicts."""
    return type(final_step(detector)).__name__


def _is_pyod(detector: Any) -> bool:
    return any(base.__module__.startswith("pyod.") for base in type(detector).__mro__)


def fit_verdicts(detector: Any, X: Any, shared: SharedWork | None = None) -> Verdicts:
    """Fit `detector` in place and return its verdicts on the training rows."""
    if isinstance(detector, Pipeline):
        for _, step in detector.steps[:-1]:
            if step not in (None, "passthrough"):
                X = step.fit_transform(X)
        # Shared work belongs to the untransformed matrix.
        return fit_verdicts(detector.steps[-1][1], X)
    if isinstance(detector, Detector):
        detector.fit(X, shared=shared)
        return Verdicts(detector.outlier_scores_, detector.is_outlier_, detector.nearest_cluster_)

    one_cluster = np.zeros(X.shape[0], dtype=np.intp)
    if _is_pyod(detector):
        detector.fit(_writable(X))
        return Verdicts(np.ravel(detector.decision_scores_), detector.labels_ == 1, one_cluster)
    detector.fit(X)
    if hasattr(detector, "negative_outlier_factor_"):
        # LocalOutlierFactor scores a training row without counting it as its own neighbour.
        factors = detector.negative_outlier_factor_
        return Verdicts(-factors, factors < detector.offset_, one_cluster)
    if hasattr(detector, "labels_") and not hasattr(detector, "predict"):
        noise = detector.labels_ < 0
        return Verdicts(noise.astype(np.float64), noise, one_cluster)
    return Verdicts(*score_new_rows(detector, X), one_cluster)


def score_new_rows(detector: Any, X: Any) -> tuple[Floats, Mask]:
    """Return the scores and verdicts that a fitted detector gives to any rows."""
    if isinstance(detector, Pipeline):
        return score_new_rows(detector[-1], detector[:-1].transform(X) if len(detector) > 1 else X)
    if _is_pyod(detector):
        scores = np.ravel(detector.decision_function(_writable(X)))
        return scores, scores > detector.threshold_
    if hasattr(detector, "score_samples") and hasattr(detector, "offset_"):
        normality = detector.score_samples(X)
        if not hasattr(detector, "support_vectors_"):
            return -normality, normality < detector.offset_
    else:
        normality = getattr(detector, "decision_function", None) or detector.score_samples
        normality = normality(X)
    return -normality, detector.predict(X) == -1


def _writable(X: Any) -> Any:
    """PyOD indexes its input as an array, and its compiled parts refuse a read-only one."""
    return np.array(X) if isinstance(X, pd.DataFrame) else X
