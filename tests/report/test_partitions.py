import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor

import notebook_outliers as nbo
from notebook_outliers.report import partitions

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

PLANTED = [17, 9000, 19_999]


@pytest.fixture
def table(monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", 3000)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 2, (20_000, 2)).round(2), columns=["a", "b"])
    # Sorted by cluster, so that a sample from the first partition would miss one.
    table.loc[10_000:, "a"] += 30
    table.loc[PLANTED, "b"] = [500, 90, 5]
    table.loc[4000:5999, "a"] = np.nan
    return table.assign(site="north")


def test_every_row_is_scored_on_a_cluster(table):
    # Over TCP the fit and the partitions are serialised, as they are between machines.
    options = {
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "processes": False,
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster):
        report = nbo.detect(dd.from_pandas(table, npartitions=10))
        frame, outliers = report.to_frame().compute(), report.outliers()
    assert frame.index.equals(table.index)
    assert frame["is_outlier"].isna().equals(table["a"].isna())
    complete = table[["a", "b"]].dropna()
    np.testing.assert_allclose(frame["score"].dropna(), -report.detector.score_samples(complete))
    assert frame["cluster"][:10_000].nunique() == frame["cluster"][10_000:].nunique() == 1
    assert frame["cluster"].nunique() == 2
    assert sorted(outliers.index[:3]) == PLANTED
    assert outliers["reason"][17].startswith("b is 500.00; rows like it have 4")
    assert "of 20,000 rows" in report.notes[0]


def test_the_lazy_table_can_be_filtered_like_any_other(table):
    report = nbo.detect(dd.from_pandas(table, npartitions=4), IsolationForest(n_estimators=10))
    lazy = report.annotated()
    flagged = lazy[lazy["is_outlier"].fillna(False)][["b", "reason"]].compute()
    assert sorted(flagged.index) == sorted(report.outliers().index)
    assert 17 in flagged.index


def test_a_detector_that_cannot_score_new_rows_is_refused(table):
    with pytest.raises(TypeError, match="novelty=True"):
        nbo.detect(dd.from_pandas(table, npartitions=2), LocalOutlierFactor())
