import numpy as np
import pytest
from numpy.testing import assert_array_equal

from notebook_outliers import ClusterMahalanobis
from tests import reference
from tests.benchmarks import families
from tests.benchmarks.accuracy_mahalanobis import measure

CLASSICS = ["hbk", "wood", "starsCYG", "iris", "faithful", "ruspini"]


def flags(X, **parameters):
    return ClusterMahalanobis(**parameters).fit(X).is_outlier_


def rows_from_one(name):
    return set(np.flatnonzero(flags(reference.table(name))) + 1)


def test_published_outliers_of_the_classic_tables():
    assert rows_from_one("hbk") == set(range(1, 15))
    assert rows_from_one("wood") == {4, 6, 8, 19}
    assert rows_from_one("starsCYG") >= {11, 20, 30, 34}
    assert all(len(rows_from_one(name)) <= 1 for name in ("iris", "faithful", "ruspini"))


@pytest.mark.parametrize("name", CLASSICS)
def test_seeds_do_not_change_the_classic_verdicts(name):
    X = reference.table(name)
    assert len({flags(X, random_state=seed).tobytes() for seed in range(10)}) == 1


def tables():
    yield from map(reference.table, [*CLASSICS, "milk", "bushfire", "situation4"])
    yield families.log_normal(400, 3, 1.5, seed=0)[0]
    yield families.student(12_000, 3, False, seed=0)[0]
    yield np.random.default_rng(0).poisson([1, 4, 30], (500, 3)).astype(float)


@pytest.mark.parametrize("X", list(tables()), ids=lambda X: str(X.shape))
def test_units_offsets_signs_and_order_do_not_matter(X):
    rng = np.random.default_rng(0)
    original = ClusterMahalanobis().fit(X)
    for _ in range(3):
        rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
        units = rng.choice([-1, 1], X.shape[1]) * 10 ** rng.uniform(-9, 9, X.shape[1])
        changed = (X + rng.uniform(-1000, 1000, X.shape[1])) * units
        detector = ClusterMahalanobis().fit(changed[rows][:, columns])
        assert_array_equal(detector.is_outlier_, original.is_outlier_[rows])
        assert detector.outlier_scores_ == pytest.approx(original.outlier_scores_[rows], rel=1e-4)


def test_clean_tables_seldom_get_a_flag_and_get_their_k():
    results = [measure(family, range(6)) for family in families.CLEAN.values()]
    assert np.mean([result["any"] for result in results]) <= 0.1
    assert np.mean([result["right_k"] for result in results]) >= 0.95


def test_heavy_tails_and_curves_are_not_outliers():
    results = [measure(family, range(5)) for family in families.NOT_NORMAL.values()]
    assert np.mean([result["false"] for result in results]) <= 0.005


@pytest.mark.parametrize("name", families.CONTAMINATED)
def test_planted_outliers_are_found(name):
    result = measure(families.CONTAMINATED[name], range(40))
    assert result["found"] >= 0.95
    assert result["false"] < 0.003


def test_a_gross_error_stands_out_in_skewed_columns():
    X = families.log_normal(500, 3, 1, seed=0)[0]
    X[7, 1], X[9, 2] = 5000, -3
    detector = ClusterMahalanobis().fit(X)
    assert_array_equal(np.flatnonzero(detector.is_outlier_), [7, 9])
    assert "logarithmic scale: column 0, column 1, column 2" in detector.notes_[0]
    Z = detector.space_.transform(X)
    assert detector.space_.restore(Z[:, 2], 2) == pytest.approx(X[:, 2])


@pytest.mark.parametrize("seed", range(3))
def test_skewed_parts_with_their_total_keep_their_tails(seed):
    parts = (100 * families.log_normal(3000, 3, 1.2, seed)[0]).round(2)
    X = np.column_stack([parts, parts[:, :2].sum(axis=1)])
    X[5, 3] += 50
    flagged = flags(X)
    assert flagged[5]
    assert flagged.mean() < 0.01


def test_amounts_that_are_mostly_nil_keep_their_tail():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    X[:, 0] = (rng.random(1000) > 0.6) * rng.lognormal(4, 2, 1000)
    X[5, 1] = 9
    flagged = flags(X)
    assert flagged[5]
    assert flagged.mean() < 0.005


@pytest.mark.parametrize("wild", [1e12, -1e300])
@pytest.mark.parametrize("clusterer", ["gmm", "kmeans", "pam"])
def test_one_wild_cell_does_not_hide_other_outliers(wild, clusterer):
    X = families.blobs([80, 80], 3, seed=0)[0]
    X[3, 0], X[100, 2] = wild, X[100, 2] + 40
    assert_array_equal(np.flatnonzero(flags(X, clusterer=clusterer)), [3, 100])


def test_redundant_columns_leave_the_verdicts_alone():
    X, planted, _ = families.scattered_around_normal(200, 3, 4, seed=0)
    padded = np.column_stack([X, X[:, 0], X.sum(axis=1), np.full(len(X), 7.0)])
    assert_array_equal(flags(padded), planted)
    padded[11, 4] += 0.5
    assert flags(padded)[11]


@pytest.mark.parametrize("n_columns", [1, 60])
def test_one_column_and_many(n_columns):
    X = np.random.default_rng(0).normal(size=(600, n_columns))
    X[:5] += 8
    flagged = flags(X)
    assert flagged[:5].all()
    assert flagged[5:].mean() < 0.003
