from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from notebook_outliers.covariance import MCD, OGK, Classical
from notebook_outliers.study.limit_table import largest_distances
from tests import reference


def log_determinant(rows):
    return np.linalg.slogdet(np.cov(rows.T))[1]


@pytest.mark.parametrize("name", reference.TABLES)
def test_classical_matches_r(name):
    X, expected = reference.table(name), reference.values("classical")[name]
    fitted = Classical().fit(X)
    assert_allclose(fitted.location_, expected["center"], rtol=1e-10)
    assert_allclose(fitted.covariance_, expected["cov"], rtol=1e-10)
    assert_allclose(fitted.mahalanobis(X), expected["d2"], rtol=1e-8)


@pytest.mark.parametrize("name", reference.TABLES)
def test_ogk_matches_r(name):
    expected = reference.values("ogk")[name]
    fitted = OGK().fit(reference.table(name))
    assert_array_equal(fitted.support_, expected["weights"])
    assert_allclose(fitted.location_, expected["center"], rtol=1e-10)
    assert_allclose(fitted.covariance_, expected["cov"], rtol=1e-10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", reference.TABLES)
def test_mcd_subset_is_as_good_as_r(name, seed):
    X, expected = reference.table(name), reference.values("mcd")[name]
    fitted = MCD(random_state=seed).fit(X)
    assert fitted.raw_support_.sum() == expected["h"]
    assert log_determinant(X[fitted.raw_support_]) <= expected["logdet"] + 1e-9


@pytest.mark.parametrize("seed", range(5))
def test_mcd_subset_is_the_best_of_all_subsets(seed):
    X = np.random.default_rng(seed).standard_t(3, (12, 2))
    subset = MCD().fit(X).raw_support_
    least = min(log_determinant(X[list(rows)]) for rows in combinations(range(12), subset.sum()))
    assert log_determinant(X[subset]) == pytest.approx(least)


@pytest.mark.parametrize("estimator", [MCD(), OGK()], ids=repr)
@pytest.mark.parametrize("n_rows", [200, 30_000])
def test_robust_estimators_ignore_a_fifth_of_bad_rows_in_any_units(estimator, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 4))
    X[: n_rows // 5] += 12
    X = X * [1e-9, 1, 1e9, 1] + [0, 1e6, 0, 0]
    fitted = estimator.fit(X)
    flagged = fitted.mahalanobis(X) > fitted.limit()
    assert flagged[: n_rows // 5].all()
    assert flagged[n_rows // 5 :].sum() <= 1


@pytest.mark.parametrize("estimator", [Classical(), MCD(), OGK()], ids=repr)
def test_flat_data_give_finite_distances(estimator):
    X = np.random.default_rng(0).normal(size=(60, 2))
    X[:40] = 0
    X = np.column_stack([X, X.sum(axis=1), np.ones(60)])
    assert np.isfinite(estimator.fit(X).mahalanobis(X)).all()


@pytest.mark.parametrize("estimator", [Classical(), MCD(n_starts=20), OGK()], ids=repr)
def test_scikit_learn_conventions(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize(
    ("name", "n_rows", "n_columns"),
    [("mcd", 30, 2), ("mcd", 45, 4), ("ogk", 17, 3), ("ogk", 700, 6)],
)
def test_shipped_limits_match_a_fresh_simulation(name, n_rows, n_columns):
    largest = largest_distances(name, n_rows, n_columns, n_samples=400, random_state=1)
    estimator = MCD() if name == "mcd" else OGK()
    for alpha in (0.3, 0.1, 0.03):
        share = np.mean(largest > estimator.limit_for(n_rows, n_columns, alpha))
        assert abs(share - alpha) < 3.5 * np.sqrt(alpha * (1 - alpha) / 400)


@pytest.mark.parametrize("estimator", [MCD(), OGK()], ids=repr)
@pytest.mark.parametrize(("n_rows", "n_columns"), [(4, 1), (50, 7), (500, 150), (10**7, 3)])
def test_limits_rise_as_alpha_falls_beyond_the_table_too(estimator, n_rows, n_columns):
    limits = [estimator.limit_for(n_rows, n_columns, a) for a in (0.9, 0.5, 0.05, 1e-3, 1e-8)]
    assert np.isfinite(limits).all()
    assert (np.diff(limits) > 0).all()
