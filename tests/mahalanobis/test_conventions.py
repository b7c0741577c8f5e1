import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.covariance import LedoitWolf, MinCovDet
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from notebook_outliers import ClusterMahalanobis, Consensus
from notebook_outliers._numeric.progress import Cancelled, watch
from notebook_outliers.detectors.shared_work import SharedWork
from tests.benchmarks import families

NEED_BOTH_LABELS = dict.fromkeys(
    ["check_outliers_train", "check_outliers_fit_predict"], "clean blobs have no outliers"
)
DETECTORS = [ClusterMahalanobis(), ClusterMahalanobis.paper(), Consensus()]
NAMES = ["default", "paper", "consensus"]


@pytest.mark.parametrize("kind", [ClusterMahalanobis, Consensus])
def test_scikit_learn_checks(kind):
    check_estimator(kind(contamination=0.1))
    check_estimator(kind(), expected_failed_checks=NEED_BOTH_LABELS)


@pytest.mark.parametrize("n_rows", [200, 9000])
@pytest.mark.parametrize("detector", DETECTORS, ids=NAMES)
def test_attributes_agree_with_predictions_after_pickling(detector, n_rows):
    X, planted, _ = families.clustered_with_strays(n_rows, 3, seed=1)
    fitted = pickle.loads(pickle.dumps(detector.fit(X)))
    assert fitted.is_outlier_[planted].mean() > 0.95
    assert_array_equal(fitted.is_outlier_, fitted.predict(X) == -1)
    assert_array_equal(fitted.is_outlier_, fitted.cluster_labels_ == -1)
    assert_allclose(fitted.outlier_scores_, -fitted.score_samples(X))
    assert set(fitted.cluster_labels_) == {-1, *range(fitted.n_clusters_)}
    assert not hasattr(fitted, "labels_")


def test_pipeline():
    X, planted, _ = families.situation(2, seed=0)
    pipeline = make_pipeline(StandardScaler(), ClusterMahalanobis())
    assert_array_equal(pipeline.fit_predict(X) == -1, planted)
    assert_array_equal(pipeline.predict([[0, 0], [30, 30]]), [1, -1])


@pytest.mark.parametrize(
    "parts",
    [
        {"clusterer": AgglomerativeClustering()},
        {"clusterer": GaussianMixture()},
        {"covariance": LedoitWolf()},
        {"covariance": MinCovDet(support_fraction=0.95), "max_clusters": 3},
        *({"clusterer": c, "covariance": e} for c in ("kmeans", "pam") for e in ("auto", "ogk")),
        {"covariance": "mcd"},
    ],
    ids=str,
)
def test_other_clusterers_and_estimators(parts):
    X = np.vstack([families.blobs([70] * 3, 2, seed=3)[0], [[60, 60]]])
    detector = ClusterMahalanobis(**parts).fit(X)
    assert detector.n_clusters_ == 3
    assert detector.outlier_scores_.argmax() == 210
    assert 1 <= detector.is_outlier_.sum() <= 3


def test_shared_work_never_changes_a_result():
    X, shared = families.clustered_with_strays(1500, 3, seed=0)[0], SharedWork()
    for parameters in [{"n_clusters": 9}, {}, {"n_clusters": 2}, {"alpha": 0.5}, {"scale": False}]:
        alone = ClusterMahalanobis(**parameters).fit(X)
        reusing = ClusterMahalanobis(**parameters).fit(X, shared=shared)
        assert_array_equal(alone.outlier_scores_, reusing.outlier_scores_)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"clusterer": "dbscan"}, "'kmeans', 'pam', 'gmm' or.*not 'dbscan'"),
        ({"clusterer": DBSCAN()}, "neither n_clusters nor n_components"),
        ({"covariance": "robust"}, "'mcd', 'ogk'"),
        ({"alpha": 5}, "above 0 and below 1"),
        ({"n_clusters": 0}, "whole number of at least 1"),
        ({"contamination": 0.9}, "up to 0.5"),
        ({"group_verdicts": {7: True}}, "names group 7"),
        ({"n_clusters": 1, "group_verdicts": {0: True}}, "Keep at least one"),
    ],
)
def test_bad_parameters_name_the_remedy(parameters, message):
    with pytest.raises(ValueError, match=message):
        ClusterMahalanobis(**parameters).fit(families.situation(1, seed=0)[0])


def test_shapes_past_the_limits_are_refused():
    with pytest.raises(ValueError, match="62 rows for 30 columns, and this table has 15"):
        ClusterMahalanobis().fit(np.eye(15, 30))
    with pytest.raises(ValueError, match="up to 200 columns"):
        ClusterMahalanobis().fit(np.eye(500, 201))


def test_a_watcher_can_stop_a_fit():
    def stop(stage, fraction):
        raise Cancelled

    with pytest.raises(Cancelled), watch(stop):
        ClusterMahalanobis().fit(families.situation(1, seed=0)[0])


def test_detectors_do_not_import_widgets():
    code = (
        "import sys, notebook_outliers as n; n.Consensus(); sys.exit('ipywidgets' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
