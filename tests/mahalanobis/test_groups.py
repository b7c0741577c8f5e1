import numpy as np
import pytest
from numpy.testing import assert_array_equal

from notebook_outliers import ClusterMahalanobis
from notebook_outliers.datasets import load_penguins
from tests import reference
from tests.benchmarks import families


def with_clump(n_rows, n_columns, size, distance, spread=1):
    X, planted, _ = families.masked(n_rows - size, n_columns, size, distance, spread, seed=size)
    return ClusterMahalanobis().fit(X), planted


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "distances"),
    [(200, 2, [8, 50, 1e4]), (200, 10, [10, 50]), (400, 30, [15, 50]), (800, 200, [30])],
)
def test_no_clump_of_any_size_passes_in_silence(n_rows, n_columns, distances):
    for distance in distances:
        for share in (0.005, 0.015, 0.03, 0.07, 0.11, 0.115, 0.15, 0.19):
            detector, planted = with_clump(n_rows, n_columns, round(share * n_rows), distance)
            groups = detector.result_.groups
            named = np.append(groups.separate, False)[groups.labels]
            assert (named | detector.is_outlier_)[planted].all(), (distance, share)
            assert (named | detector.is_outlier_)[~planted].mean() <= 0.01, (distance, share)


@pytest.mark.parametrize(("size", "is_group"), [(3, False), (4, True)])
def test_four_outliers_together_are_a_group(size, is_group):
    detector, planted = with_clump(200, 5, size, 30, spread=0.5)
    assert_array_equal(detector.is_outlier_, planted)
    assert set(detector.group_labels_[planted]) == {1 if is_group else -1}


@pytest.mark.parametrize(
    ("size", "why"),
    [(95, "small, and apart"), (105, "too large to flag"), (315, "too large"), (325, "a main")],
)
def test_a_far_group_is_flagged_then_named_then_main_as_it_grows(size, why):
    detector, planted = with_clump(1600, 3, size, 50)
    (group,) = detector.groups_.loc[[1]].itertuples()
    assert why in group.why
    assert group.size == pytest.approx(size, abs=1)
    assert (group.separate, group.outlying) == (size < 1600 / 5, size < 2.5 * 1600**0.5)
    assert detector.is_outlier_[planted].mean() == pytest.approx(int(group.outlying), abs=0.02)


def test_a_groups_score_moves_smoothly_with_its_distance():
    scores = [with_clump(1000, 2, 30, distance)[0].groups_.score[1] for distance in (6, 7, 8, 9)]
    # The limit of one column in a thousand rows is four standard deviations.
    assert np.diff(scores) == pytest.approx([1 / 4] * 3, abs=0.08)


def test_a_clump_too_rare_for_the_sample_is_still_one_group():
    detector, planted = with_clump(100_000, 3, 12, 20)
    assert_array_equal(detector.group_labels_ == 1, planted)
    assert detector.groups_.outlying[1]


def test_many_scattered_outliers_make_no_clumps():
    detector = ClusterMahalanobis().fit(families.clustered_with_strays(100_000, 2, seed=0)[0])
    assert len(detector.groups_) == 3


def test_the_pieces_of_one_population_are_not_separate():
    groups = ClusterMahalanobis(6).fit(families.banana(2000, seed=0)[0]).groups_
    assert "a continuation of another group" in set(groups.why)
    assert groups["size"][groups.separate].sum() < 10


@pytest.mark.parametrize("n_columns", [30, 200])
def test_clusters_in_many_columns_are_told_apart(n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, n_columns)) + 8 * rng.integers(3, size=(5000, 1))
    X[0] = 4
    detector = ClusterMahalanobis().fit(X)
    assert detector.best_k_ == 3
    assert_array_equal(np.flatnonzero(detector.is_outlier_), [0])


def test_bushfire_has_its_thirteen_known_outliers():
    flagged = ClusterMahalanobis().fit(reference.table("bushfire")).is_outlier_
    assert set(np.flatnonzero(flagged) + 1) == {*range(7, 12), *range(31, 39)}


@pytest.mark.parametrize("covariance", ["mcd", "ogk"])
def test_robust_estimators_find_them_too(covariance):
    flagged = ClusterMahalanobis(covariance=covariance).fit(reference.table("bushfire")).is_outlier_
    assert set(np.flatnonzero(flagged) + 1) >= {*range(7, 12), *range(31, 39)}


def test_scattered_rows_that_the_papers_mixture_makes_a_cluster_of_are_flagged():
    X, planted, _ = families.scattered_around_normal(500, 5, 25, seed=0)
    assert ClusterMahalanobis.paper().fit(X).is_outlier_[planted].all()


@pytest.mark.parametrize("k", [1, 2])
def test_too_small_a_k_does_not_turn_clusters_into_outliers(k):
    for seed in range(4):
        X = families.blobs([100] * 4, 2, seed)[0]
        assert ClusterMahalanobis(k).fit(X).is_outlier_.mean() < 0.02


def penguins_with_errors():
    X = load_penguins().select_dtypes("number").to_numpy(copy=True)
    X[17, 3], X[100, 2] = 7500, 236
    return X


@pytest.mark.parametrize(
    "X", [penguins_with_errors(), families.situation(4, 0)[0]], ids=["penguins", "cross"]
)
@pytest.mark.parametrize(
    "settings", [{}, {"clusterer": "kmeans"}, {"contamination": 0.15}], ids=str
)
def test_a_verdict_on_a_group_changes_exactly_its_rows(X, settings):
    by_rule = ClusterMahalanobis(**settings).fit(X)
    assert len(by_rule.groups_) >= 2
    for group, outlying in by_rule.groups_.outlying.items():
        detector = ClusterMahalanobis(**settings, group_verdicts={group: not outlying}).fit(X)
        members = by_rule.group_labels_ == group
        assert_array_equal(detector.group_labels_, by_rule.group_labels_)
        assert (detector.is_outlier_[members] != outlying).all()
        assert_array_equal(detector.outlier_scores_[~members], by_rule.outlier_scores_[~members])


def test_a_kept_lesser_group_ranks_above_the_main_one_without_a_flag():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(1800, 3)), rng.normal(12, 1, (200, 3))])
    detector = ClusterMahalanobis().fit(X)
    assert detector.is_outlier_.sum() <= 1
    assert detector.outlier_scores_[1800:].min() > np.quantile(
        detector.outlier_scores_[:1800], 0.99
    )
    assert ClusterMahalanobis(contamination=0.02).fit(X).is_outlier_.sum() == 40
