import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import IsolationForest
from sklearn.impute import SimpleImputer
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from notebook_outliers import ClusterMahalanobis, Consensus, ThresholdGraph
from notebook_outliers.detectors.adapters import accepts_gaps, fit_result, judge_new_rows
from notebook_outliers.detectors.shared_work import SharedWork
from tests.benchmarks import families


@pytest.mark.parametrize(
    "detector",
    [
        ClusterMahalanobis(),
        ThresholdGraph(),
        Consensus(),
        IsolationForest(n_estimators=20, random_state=0),
        make_pipeline(StandardScaler(), ClusterMahalanobis()),
    ],
    ids=lambda detector: type(detector).__name__,
)
def test_training_rows_judged_as_new_rows_get_the_same_result(detector):
    X = families.scattered_around_normal(100, 2, 3, seed=0)[0]
    trained, again = fit_result(detector, X), judge_new_rows(detector, X)
    assert_allclose(again.scores, trained.scores)
    assert_array_equal(again.is_outlier, trained.is_outlier)
    assert_array_equal(trained.is_outlier, detector.predict(X) == -1)
    with pytest.raises(ValueError, match="read-only"):
        trained.scores[0] = 0


def test_a_result_spreads_over_a_longer_table():
    X, planted, _ = families.situation(4, seed=0)
    result = fit_result(ClusterMahalanobis(), X).at_positions(np.arange(0, 340, 2), 340)
    assert_array_equal(result.groups.labels[::2] == 2, planted)
    assert np.isnan([result.scores[1::2], result.groups.own_scores[1::2]]).all()
    assert not result.is_outlier[1::2].any()
    assert {*result.nearest_cluster[1::2], *result.groups.labels[1::2]} == {-1}


def test_a_pipeline_takes_gaps_if_they_are_filled_before_a_step_that_refuses_them():
    factor = LocalOutlierFactor()
    assert not accepts_gaps(factor)
    assert not accepts_gaps(make_pipeline(StandardScaler(), factor))
    assert accepts_gaps(make_pipeline(StandardScaler(), SimpleImputer(), factor))


@pytest.mark.parametrize("kind", [ClusterMahalanobis, ThresholdGraph, Consensus])
def test_shared_work_follows_the_content_of_the_matrix(kind):
    X, shared = families.normal(300, 3, seed=0)[0], SharedWork()
    kind().fit(X, shared=shared)
    X += 100
    X[7, 1] += 30
    assert_array_equal(kind().fit(X, shared=shared).outlier_scores_, kind().fit(X).outlier_scores_)


def test_shared_work_serves_two_matrices_in_turn():
    shared, X = SharedWork(), np.eye(3)
    turns = [shared.for_matrix(X * size).get("sum", [].copy) for size in (1, 2, 1, 2)]
    assert turns[0] is turns[2] is not turns[1] is turns[3]
