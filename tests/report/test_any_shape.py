"""Any table gives a whole report, or a refusal that says why."""

import numpy as np
import pandas as pd
import pytest

import notebook_outliers as nbo
from notebook_outliers.messages.remedies import Refusal


def column(rng, n_rows):
    makers = [
        lambda: rng.normal(50, 5, n_rows).round(1),
        lambda: rng.normal(50, 5, n_rows),
        lambda: rng.lognormal(0, 2, n_rows),
        lambda: rng.normal(size=n_rows) * 10.0 ** rng.choice([-300, -30, 30, 300]),
        lambda: rng.poisson(0.3, n_rows),
        lambda: np.full(n_rows, rng.choice([0, 5, np.nan])),
        lambda: rng.choice(["north", "south", "nroth"], n_rows, p=[0.6, 0.38, 0.02]),
        lambda: rng.integers(0, n_rows, n_rows).astype(str).astype(object) + "x",
        lambda: rng.random(n_rows) < 0.5,
        lambda: pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
    ]
    cells = pd.Series(makers[rng.integers(len(makers))]())
    odd = [np.nan, np.nan, np.nan, -999, np.inf, 1.7e308, "x", "<1"][rng.integers(8)]
    spoilt = rng.random(n_rows) < rng.choice([0, 0, 0.03, 0.3, 0.95])
    return cells.astype(object).mask(spoilt, odd).infer_objects()


def check(data, **options):
    try:
        report = nbo.detect(data, **options)
    except Refusal:
        return
    findings, frame = report.findings(), report.to_frame()
    assert np.isfinite(findings["score"]).all()
    assert not findings["reason"].str.contains(r"\bnan\b|missing to|to missing").any()
    np.testing.assert_array_equal(report.is_outlier, report.scores > 1)
    assert frame["reason"][report.is_outlier | ~report.is_scored].ne("").all()
    assert set(report.cells()["position"]) <= set(findings["positions"].sum() or [])
    for position in (0, *report.flagged[:1]):
        report.explain(position)
    assert report._repr_html_()


@pytest.mark.parametrize("seed", range(40))
def test_awkward_tables(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([1, 2, 3, 5, 9, 14, 25, 60, 150])
    both = pd.DataFrame({f"v{j}": column(rng, n_rows + 30) for j in range(rng.integers(1, 8))})
    both["team"] = (
        pd.Series(rng.geometric(0.3, len(both))).map("t{}".format).mask(rng.random(len(both)) < 0.1)
    )
    data, other = both[:n_rows], both[n_rows:]
    options = [{}, {"by": "team"}, {"reference": other}, {"reference": other, "by": "team"}][
        seed % 4
    ]
    check(data, **options)
    if "reference" in options:
        check(other, **{**options, "reference": data})


def test_more_than_200_columns_need_no_telling():
    data = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (120, 300)).round(1))
    data.iloc[7, 250] *= 10
    report = nbo.detect(data)
    assert report.flagged.tolist() == [7]
    assert report.findings()["columns"][0] == ["column 250"]


def test_categories_alone_need_no_telling():
    city = pd.Series(np.resize(["Oslo", "Bergen", "Lyon", "Paris"], 300))
    data = pd.DataFrame(
        {
            "city": city,
            "country": city.isin(["Lyon", "Paris"]).map({True: "France", False: "Norway"}),
        }
    )
    data.loc[3, "city"], data.loc[8, "country"] = "Pairs", "France"
    cells = nbo.detect(data).cells()
    assert dict(zip(cells["position"], cells["suggestion"], strict=True)) == {
        3: "Paris",
        8: "Norway",
    }
