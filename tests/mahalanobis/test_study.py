import joblib
import numpy as np
import pandas as pd
import pytest

from notebook_outliers.datasets import make_situation
from notebook_outliers.study import StudyResult, published_table, run_study


@pytest.fixture(scope="module")
def result():
    return run_study([1, 4], n_runs=2, progress=False)


def test_situations_have_the_papers_sizes_and_moments():
    assert [len(make_situation(number)) for number in (1, 2, 3, 4)] == [150, 160, 150, 170]
    groups = pd.concat([make_situation(2, seed) for seed in range(100)]).groupby("group")
    assert groups.mean().loc["middle"].to_numpy() == pytest.approx([1.5, 6], abs=0.1)
    assert groups.var().loc["middle"].to_numpy() == pytest.approx([0.2, 9], rel=0.1)
    assert groups.var().loc["outlier"].to_numpy() == pytest.approx([0.01, 0.01], rel=0.15)


def test_tables_are_laid_out_like_the_papers(result):
    assert published_table(1).loc[("gmm", "mcd"), 3] == 0.61
    assert result.table(4).index.equals(published_table(4).index)
    assert np.allclose(result.table(4).sum(axis=1), 1)
    assert (result.winners().loc[("gmm", "classical")] == 1).all()


def test_total_variation_of_a_study_that_always_chose_three(result):
    distances = StudyResult(result.runs.assign(k=3)).total_variation()
    assert distances[1, "gmm", "mcd"] == pytest.approx(1 - 0.61)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_workers_do_not_change_the_result(result, backend):
    with joblib.parallel_config(backend):
        in_parallel = run_study([1, 4], 2, n_jobs=2, progress=False)
    pd.testing.assert_frame_equal(in_parallel.runs, result.runs)


def test_the_study_runs_on_dask(result):
    distributed = pytest.importorskip("distributed")
    cluster = {"host": "127.0.0.1", "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**cluster), joblib.parallel_config("dask"):
        on_dask = run_study([1, 4], 2, n_jobs=2, progress=False)
    pd.testing.assert_frame_equal(on_dask.runs, result.runs)
