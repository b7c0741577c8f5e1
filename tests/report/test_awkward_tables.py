import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import notebook_outliers as nbo
from notebook_outliers.plotting.geometry import column_pair

pytestmark = pytest.mark.filterwarnings("error")

FOLDER = Path(__file__).parents[1] / "data" / "awkward-tables"
CASES = json.loads((FOLDER / "cases.json").read_text())["cases"]
PLANTED = {Path(case["file"]).stem: case["planted_outliers"] for case in CASES}


def detect(name, detector=None):
    return nbo.detect(FOLDER / f"{name}.csv", detector)


def notes(report):
    return " ".join(report.notes)


@pytest.mark.parametrize("name", sorted(PLANTED.keys() - {"wide_table", "gmm_singleton"}))
def test_exactly_the_planted_rows_are_flagged(name):
    report = detect(name)
    # An infinity is an error too.
    assert sorted(report.flagged) == [25] * (name == "missing_and_inf") + PLANTED[name]
    assert all(report.reasons(report.flagged))


def test_majority_duplicates():
    assert "60 rows are identical" in notes(detect("majority_duplicates"))


@pytest.mark.parametrize("seed", range(4))
def test_integer_ties(seed):
    report = detect("integer_ties", nbo.ClusterMahalanobis(random_state=seed))
    assert report.flagged.tolist() == [17]
    assert "x1 is heavily tied" in notes(report)


def test_constant_column():
    report = detect("constant_column")
    assert "x4 is constant and was set aside" in notes(report)
    assert report.reasons([62])[0].startswith("x3 is 500; ordinary rows all have 5")


def test_broken_total():
    (reason,) = detect("broken_total").reasons([33])
    assert "total = part_a + part_b holds in the other 119 rows" in reason


@pytest.mark.parametrize("factor", [1e-150, 1e6, 1e150])
def test_units_change_neither_the_flags_nor_the_blame(factor):
    report = nbo.detect(nbo.read_table(FOLDER / "tiny_units.csv") * factor)
    assert sorted(report.flagged) == [10, 55]
    assert [reason[:2] for reason in report.reasons([10, 55])] == ["x1", "x2"]
    assert report.to_png().startswith(b"\x89PNG")


def test_wide_table():
    with pytest.raises(ValueError, match=r"at least 62 rows for 30 columns, and this table has 15"):
        detect("wide_table")
    report = detect("wide_table", nbo.ThresholdGraph())
    assert report.flagged.tolist() == [4]
    assert "more columns are odd" in report.reasons([4])[0]


def test_missing_and_inf():
    frame = detect("missing_and_inf").to_frame()
    assert frame.index.tolist() == list(range(80))
    assert frame.index[frame["is_outlier"].isna()].tolist() == [11]
    assert frame["reason"][11] == "Not scored: every measurement is missing"
    assert frame["reason"][25].endswith("is infinite")
    assert not frame["is_outlier"][3]


def test_gmm_singleton():
    report = detect("gmm_singleton")
    assert report.flagged[0] == 120
    assert report.detector.n_clusters_ == report.detector.best_k_ == 2


def test_few_distinct_rows():
    report = detect("few_distinct_rows", nbo.ClusterMahalanobis(5))
    assert len(report.flagged) == 0
    assert report.detector.best_k_ == 3
    assert "3 distinct rows" in notes(report)
    assert report.annotated().groupby(["x1", "x2"])["cluster"].nunique().eq(1).all()


def test_dense_graph():
    data, detector = nbo.read_table(FOLDER / "dense_graph.csv"), nbo.ThresholdGraph(5.0)
    tracemalloc.start()
    report = nbo.detect(data, detector)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert report.flagged.tolist() == [4321]
    # At this threshold nearly every pair is linked, and a byte for each would be more.
    assert peak < len(data) ** 2


def test_plot_int64():
    data = pd.read_csv(FOLDER / "plot_int64.csv", parse_dates=["when"])
    report = nbo.detect(data)
    when, size = column_pair(report, "when", "bytes").points()
    assert size[21] == data["bytes"][21] > 2**32
    # A row with no date is drawn in a lane of its own, beside the dates.
    assert when[8] < np.delete(when, 8).min()
    assert np.isnan(report.table.matrix[9]).any()
    assert report.to_png(x="when", y="bytes").startswith(b"\x89PNG")
