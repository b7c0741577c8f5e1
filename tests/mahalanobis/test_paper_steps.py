import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from notebook_outliers import ClusterMahalanobis
from notebook_outliers.detectors.diagnostics import (
    compare_combinations,
    criterion_curve,
    distance_pairs,
)
from tests import reference
from tests.benchmarks import families


def naive_rounds(X, alpha):
    """Steps 2 and 3 for one cluster, as the paper words them."""
    kept, rounds = np.arange(len(X)), []
    while not rounds or len(rounds[-1]):
        gaps = X[kept] - X[kept].mean(axis=0)
        distances = np.sum(gaps @ np.linalg.inv(np.cov(X[kept].T)) * gaps, axis=1)
        beyond = distances > stats.chi2.ppf((1 - alpha) ** (1 / len(kept)), X.shape[1])
        rounds.append(kept[beyond])
        kept = kept[~beyond]
    return rounds, kept


@pytest.mark.parametrize("seed", range(4))
def test_rounds_and_aic_match_a_naive_reading_of_the_paper(seed):
    X = np.random.default_rng(seed).standard_t(3, (120, 3)) * [1, 50, 0.01]
    rounds, kept = naive_rounds(X, alpha=0.1)
    detector = ClusterMahalanobis.paper(n_clusters=1).fit(X)
    assert [list(one.removed) for one in detector.rounds_] == [list(one) for one in rounds]
    density = stats.multivariate_normal(
        X[kept].mean(axis=0), np.cov(X[kept].T), allow_singular=True
    )
    assert detector.criteria_.aic[1] == pytest.approx(-2 * density.logpdf(X).sum() + 2 * (3 + 6))


def test_aic_of_a_mixture_weighs_clusters_by_their_size():
    X = families.blobs([90, 40], 2, seed=1)[0]
    detector = ClusterMahalanobis.paper(n_clusters=2, alpha=1e-6).fit(X)
    density = sum(
        len(rows) / 130 * stats.multivariate_normal(rows.mean(axis=0), np.cov(rows.T)).pdf(X)
        for rows in (X[:90], X[90:])
    )
    assert detector.criteria_.aic[2] == pytest.approx(-2 * np.log(density).sum() + 2 * 2 * 5)


@pytest.mark.parametrize(("size", "removed"), [(5, True), (6, False)])
def test_a_cluster_needs_2p_plus_2_rows(size, removed):
    X, planted, _ = families.masked(60, 2, size, 40, 1, seed=0)
    detector = ClusterMahalanobis.paper(n_clusters=2, clusterer="kmeans").fit(X)
    assert set(np.flatnonzero(planted)).issubset(detector.rounds_[0].removed) == removed


def test_step_4_flags_a_clump_and_the_user_can_overrule_it():
    X, planted, _ = families.situation(4, seed=0)
    detector = ClusterMahalanobis().fit(X)
    assert (detector.best_k_, detector.n_clusters_) == (3, 2)
    assert list(detector.groups_.outlying) == [False, False, True]
    assert_array_equal(detector.group_labels_ == 2, planted)
    assert (detector.group_distances_.loc[2, [0, 1]] > 8).all()

    detector.set_params(group_verdicts={2: False, 0: True}).fit(X)
    assert not detector.is_outlier_[planted].any()
    assert list(detector.groups_.why) == ["flagged by you", "a main group", "kept by you"]
    assert list(detector.groups_.cluster) == [-1, 0, 1]


def test_the_drawn_ellipsoids_are_the_limits():
    X = families.student(400, 3, True, seed=0)[0]
    detector = ClusterMahalanobis(2, contamination=0.05).fit(X)
    Z, kept = detector.space_.transform(X), ~detector.groups_.outlying.to_numpy()
    radii = [
        np.sum((Z - centre) @ np.linalg.inv(shape) * (Z - centre), axis=1)
        for centre, shape in zip(*(part[kept] for part in detector.ellipsoids_), strict=True)
    ]
    assert_allclose(np.sqrt(np.min(radii, axis=0)), detector.outlier_scores_)
    assert detector.is_outlier_.sum() == 20


@pytest.mark.parametrize("clusterer", ["gmm", "kmeans", "pam"])
def test_a_requested_k_is_used(clusterer):
    X = reference.table("situation2")
    ks = [ClusterMahalanobis(k, clusterer=clusterer).fit(X).best_k_ for k in range(1, 10)]
    assert ks == list(range(1, 10))


def test_the_grid_marks_its_smallest_criterion():
    X, detector = reference.table("situation1"), ClusterMahalanobis.paper()
    grid = compare_combinations(detector, X)
    assert len(grid) == 3 * 3 * 6
    (best,) = grid[grid.best].itertuples()
    assert (best.clusterer, best.covariance, best.aic) == ("gmm", "classical", grid.aic.min())
    assert criterion_curve(detector, X).aic.idxmin() == best.k == detector.fit(X).best_k_


def test_distance_pairs_show_the_masking_in_hbk():
    pairs = distance_pairs(ClusterMahalanobis(), reference.table("hbk"))
    assert_array_equal(np.flatnonzero(pairs.classical > pairs.classical_limit), [13])
    assert_array_equal(np.flatnonzero(pairs.robust > pairs.robust_limit), range(14))
