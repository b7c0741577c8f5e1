import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from notebook_outliers import Consensus
from notebook_outliers.datasets import load_penguins
from notebook_outliers.detectors.stability import stability
from tests import reference
from tests.benchmarks import families
from tests.benchmarks.accuracy_labelled import MEASURES, measure, ours


def test_clean_tables_keep_almost_all_rows():
    tables = [family(seed)[0] for family in families.CLEAN.values() for seed in range(2)]
    assert np.mean([Consensus().fit(X).is_outlier_.mean() for X in tables]) <= 0.002


@pytest.mark.parametrize("name", families.CONTAMINATED)
def test_planted_rows_are_flagged_and_come_first(name):
    X, planted, _ = families.CONTAMINATED[name](0)
    detector = Consensus().fit(X)
    assert detector.is_outlier_[planted].all()
    assert detector.is_outlier_[~planted].sum() <= 1


def test_a_minor_species_that_touches_another_is_not_a_tail():
    X = load_penguins().select_dtypes("number").dropna().to_numpy(copy=True)
    X[17, 3], X[100, 2] = 7500, 236
    flagged = Consensus().fit(X).is_outlier_
    assert flagged[[17, 100]].all()
    assert flagged.sum() <= 4


def test_new_rows_are_scored_against_the_training_rows():
    X = families.blobs([200, 60], 3, seed=0)[0]
    new = [X[:200].mean(axis=0), X[200:].mean(axis=0), X.max(axis=0) + 10]
    assert_array_equal(Consensus().fit(X).predict(new), [1, 1, -1])


def test_units_and_order_do_not_matter():
    X = families.student(400, 3, False, seed=0)[0]
    changed = (X[::-1, ::-1] + 50) * [1e-6, -1, 1e6]
    scores = Consensus().fit(changed).outlier_scores_[::-1]
    assert scores == pytest.approx(Consensus().fit(X).outlier_scores_, rel=1e-4)


def test_the_lead_over_the_recorded_peers(labelled_data):
    peers = pd.read_csv(labelled_data / "peers.csv").groupby("method")
    best = peers[["roc_auc", "average_precision", "f1_default"]].mean().max().to_numpy()
    own = measure(labelled_data, [(Consensus(), ours)])[MEASURES].mean().to_numpy()
    assert (own - best >= [0.02, 0.05, 0.04]).all()


def test_stability_tells_clear_outliers_from_ordinary_rows():
    votes, n_settings = stability(reference.table("hbk"))
    assert n_settings == 18
    assert votes[:14].min() > votes[14:].max()
    assert votes[13] >= 16


def test_stability_of_a_wide_table_uses_the_graph_alone():
    X = np.random.default_rng(0).normal(size=(15, 30))
    X[4] += 10
    votes, n_settings = stability(X)
    assert n_settings == votes[4] == 6
