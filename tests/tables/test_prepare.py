from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import notebook_outliers as nbo
from notebook_outliers.tables import prepare

N = 120
rng = np.random.default_rng(0)
BASE = pd.DataFrame(rng.normal(50, 5, (N, 2)).round(2), columns=["a", "b"])
PENGUINS = nbo.datasets.load_penguins()


def whole(low, high):
    return rng.integers(low, high + 1, N)


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.convert_dtypes,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype("string"),
        lambda frame: frame.astype({"species": "category"}),
        lambda frame: frame.set_index(["species", "island"]),
        lambda frame: frame.set_axis([0] * len(frame)),
        lambda frame: frame.set_axis(["x"] * frame.shape[1], axis=1),
        lambda frame: pd.concat({"top": frame}, axis=1),
        lambda frame: frame.assign(body_mass_g=frame["body_mass_g"].map(Decimal, "ignore")),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.to_numpy(),
        lambda frame: np.ma.masked_equal(frame.iloc[:, 2:6].fillna(-1).to_numpy(), -1),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
    ],
)
def test_every_container_gives_the_same_matrix(convert):
    table = prepare(convert(PENGUINS))
    np.testing.assert_array_equal(table.matrix, PENGUINS.iloc[:, 2:6].dropna())
    assert table.unscored.tolist() == [3, 271]


@pytest.mark.parametrize("data", [BASE.copy(), BASE.to_numpy().copy()])
def test_the_callers_data_and_the_table_stay_apart(data):
    table = prepare(data)
    np.testing.assert_array_equal(data, BASE)
    (data.iloc if hasattr(data, "iloc") else data)[0, 0] = -1
    assert table.matrix[0, 0] == table.frame.iloc[0, 0] == BASE.iloc[0, 0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Unnamed: 0", np.arange(N) * 3),
        ("n", np.arange(N) + 1),
        ("Probe", rng.permutation(N) + 1001),
        ("customerID", whole(10_000, 99_999)),
        ("Invoice No.", whole(10_000, 99_999)),
        ("zip", whole(10_000, 99_999)),
        ("place", [f"{code:05}" for code in whole(0, 20_000)]),
        ("year", whole(2007, 2009)),
        ("YearBuilt", whole(1900, 2009)),
        ("month", whole(1, 12)),
        ("order_date", 20240100 + whole(1, 28)),
        ("timestamp", 1.7e9 + rng.random(N) * 1e6),
        ("seen", 45_000 + 7 * np.arange(N)),
        ("smoker", whole(0, 1)),
        ("smoker", whole(0, 1) > 0),
        ("region", whole(1, 9)),
        ("litter", np.arange(N) // 6 + 1),
        ("grade", pd.Categorical(whole(1, 5))),
        ("when", pd.date_range("2024-01-01", periods=N, tz="Europe/Paris")),
        ("when", pd.date_range("2024-01-01", periods=N).date),
        ("when", pd.date_range("2024-01-01", periods=N).strftime("%d.%m.%Y")),
        ("tags", [[1, 2]] * N),
        ("z", np.arange(N) * 1j),
    ],
)
def test_labels_are_measured_only_on_request(name, values):
    data = BASE.assign(**{name: values})
    table = prepare(data)
    assert table.columns == ["a", "b"]
    assert name in table.notes[0]
    assert prepare(table, ["a", name]).matrix.shape == (N, 2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("salary", rng.choice(np.arange(40_000, 50_000), N, replace=False)),
        ("population", np.sort(rng.choice(10**7, N, replace=False))),
        ("age", np.arange(N)),
        ("lipid", whole(100, 300)),
        ("uric_acid", whole(100, 300)),
        ("cell_number", whole(1000, 90_000)),
        ("lines_of_code", whole(10, 9000)),
        ("index", rng.normal(100, 5, N)),
        ("price_index", whole(80, 140)),
        ("years", whole(1, 40)),
        ("sales_per_year", whole(1900, 2100)),
        ("day1", whole(1, 30)),
        ("class_size", whole(15, 35)),
        ("litter", whole(1, 9)),
        ("time", whole(1, 900)),
        ("rating", whole(1, 5)),
        ("setting", np.where(np.arange(N) == 7, 500, 5)),
    ],
)
def test_measurements_are_never_taken_for_labels(name, values):
    assert prepare(BASE.assign(**{name: values})).columns == ["a", "b", name]


def test_a_table_of_indicators_alone_is_measured():
    assert prepare(rng.integers(2, size=(N, 3))).matrix.shape == (N, 3)


def test_empty_sparse_constant_and_repeated_columns_are_set_aside_with_a_note():
    sparse = BASE["a"].where(np.arange(N) < 30) * 2
    table = prepare(BASE.assign(nothing=np.nan, sparse=sparse, same=4.0, again=BASE["b"]))
    assert (table.columns, len(table.rows)) == (["a", "b"], N)
    notes = " ".join(table.notes)
    for phrase in ("nothing is empty", "sparse (90 empty)", "same is constant"):
        assert phrase in notes
    assert "again duplicates b" in notes


def test_scattered_gaps_never_cost_most_of_the_rows():
    gappy = pd.DataFrame(rng.normal(size=(400, 8))).mask(rng.random((400, 8)) < 0.25)
    assert len(prepare(gappy).rows) >= 200


def test_each_unscored_row_has_its_own_reason():
    data = BASE.astype(object)
    data.iloc[1, 0], data.iloc[2, 1], data.iloc[3], data.iloc[4, 1] = None, np.inf, np.nan, "lost"
    table = prepare(data)
    assert [text.removeprefix("Not scored: ") for text in table.why_unscored(table.unscored)] == [
        "a is missing",
        "b is infinite",
        "every measurement is missing",
        'b is "lost", not a number',
    ]


def test_text_whose_commas_are_ambiguous_is_not_guessed_at():
    data = BASE.assign(cost=[f"{value:,}" for value in whole(1000, 9000)])
    assert "may mark decimals or thousands" in prepare(data).notes[0]
    with pytest.raises(ValueError, match="may mark decimals or thousands"):
        prepare(data, ["a", "cost"])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_on_request_are_days_however_they_are_spelled(spelling):
    days = pd.date_range("2024-01-01", periods=N)
    table = prepare(BASE.assign(when=days.strftime(spelling)), ["when"])
    np.testing.assert_array_equal(table.matrix[:, 0], 19723 + np.arange(N))
    assert table.write("when", table.matrix[35, 0]) == "2024-02-05"


def test_dates_that_read_both_ways_are_refused_on_request():
    with pytest.raises(ValueError, match="day or the month first"):
        prepare(BASE.assign(when=["01/02/2024", "03/04/2024"] * (N // 2)), ["when"])


def test_rows_go_by_their_best_name():
    assert prepare(BASE.set_axis(range(100, 100 + N))).row_names([2]) == ["row 102"]
    assert prepare(BASE.assign(id=np.arange(N) * 7)).row_names([2]) == ["id 14"]
    assert prepare(nbo.datasets.load_mammals()).row_names([0]) == ["Africanelephant"]
    assert prepare(PENGUINS.set_index(["species", "island"])).row_names(0) == ["Adelie, Torgersen"]


@pytest.mark.parametrize(
    ("data", "columns", "message"),
    [
        (PENGUINS, ["bill_length"], "Did you mean 'bill_length_mm'"),
        (PENGUINS[["species"]], None, "no column of measurements"),
        (PENGUINS.iloc[:0], None, "no rows"),
        (BASE.assign(c=np.nan), ["a", "c"], "No row has a number in each of a and c"),
        (np.zeros((2, 2, 2)), None, "shape"),
        (np.zeros((2, 2001)), None, "the limit is 2,000"),
        (np.broadcast_to(0.0, (10**9, 2)), None, "limits are 20,000,000 rows"),
    ],
)
def test_unusable_input_is_refused_with_a_remedy(data, columns, message):
    with pytest.raises(ValueError, match=message):
        prepare(data, columns)


def test_a_few_gappy_columns_do_not_cost_two_rows_in_five():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("v")
    data.loc[:79, ["v0", "v1"]] = np.nan
    table = prepare(data)
    assert table.matrix.shape == (200, 10)
    assert table.notes == [
        "Set aside for their gaps: v0 (80 empty) and v1 (80 empty). That leaves 200 of 200 rows "
        "to score, instead of 120."
    ]


def test_a_column_with_fewer_gaps_stays_and_is_named_as_the_cause():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 12))).add_prefix("v")
    data.loc[:2, "v0"] = data.loc[:29, "v5"] = np.nan
    table = prepare(data)
    assert table.matrix.shape == (170, 12)
    assert table.notes[0].endswith("The gaps are in v5 (30) and v0 (3).")


def test_a_name_is_preferred_to_row_numbers():
    numbered = BASE.assign(rownames=np.arange(N) + 1)
    assert prepare(numbered).row_names([2]) == ["rownames 3"]
    assert prepare(numbered.assign(pet=[f"cat {i}" for i in range(N)])).row_names([2]) == ["cat 2"]


def test_a_file_that_is_too_wide_gets_a_remedy_that_works_for_files():
    line = ",".join(map(str, range(2001)))
    with pytest.raises(ValueError, match="Save a copy with fewer columns"):
        nbo.read_table(f"{line}\n{line}\n".encode())
