"""A saved review on a table that has changed since."""

import numpy as np
import pandas as pd
import pytest

import notebook_outliers as nbo
from notebook_outliers.review.digests import value_digests

from .conftest import state

KEYS = {
    "no key": lambda table: table,
    "names": lambda table: table.assign(bird=[f"N{7 * i}" for i in range(len(table))]),
    "row numbers": lambda table: table.assign(id=np.arange(1, len(table) + 1)),
    "index": lambda table: table.set_axis([f"N{7 * i}" for i in range(len(table))]),
}


@pytest.fixture(params=KEYS)
def birds(request, penguins):
    return KEYS[request.param](penguins)


def decided(table):
    review = nbo.Review(table)
    review.mark("reject", positions=[30], note="swap")
    review.mark("keep", positions=[300])
    review.correct(5, "body_mass_g", 3650)
    return review


@pytest.mark.parametrize(
    "rows",
    [np.arange(344)[::-1], np.arange(2, 344), np.arange(0, 344, 5), np.arange(40)],
    ids=["sorted", "without the first", "thinned", "head"],
)
@pytest.mark.parametrize("corrected", [False, True])
def test_decisions_follow_their_rows_and_come_back(birds, rows, corrected):
    review = decided(birds)
    moved = nbo.Review.load(
        review.to_bytes(), (review.corrected_frame() if corrected else birds).iloc[rows]
    )
    assert rows[moved.positions("reject")].tolist() == [30]
    assert rows[moved.positions("keep")].tolist() == [300] * (300 in rows)
    assert rows[moved.corrections()["position"]].tolist() == [5]
    assert moved.unmatched["position"].tolist() == [300] * (300 not in rows)
    assert moved.n_changed == 0
    back = nbo.Review.load(moved.to_bytes(), birds)
    assert (state(back), len(back.unmatched)) == (state(review), 0)


def test_columns_may_come_go_and_move(birds):
    other = birds.drop(columns="sex").assign(batch=1.5).iloc[::-1, ::-1]
    moved = nbo.Review.load(decided(birds).to_bytes(), other)
    assert moved.decisions([343 - 30, 343 - 300]) == ["reject", "keep"]


def test_a_row_that_was_edited_asks_for_a_new_look_and_is_not_dropped(birds):
    edited = birds.copy()
    edited.iloc[30, edited.columns.get_loc("bill_depth_mm")] = 16.7
    edited.iloc[5, edited.columns.get_loc("body_mass_g")] = 3600
    review = nbo.Review.load(decided(birds).to_bytes(), edited)
    review = nbo.Review.load(review.to_bytes(), edited)
    assert review.changed.tolist() == [5, 30]
    assert (review.decisions([30]), review.notes([30])) == (["reject"], ["swap"])
    assert review.corrected_frame()["body_mass_g"].iloc[5] == 3600
    assert review.dropped().tolist() == []
    review.mark("reject", positions=[30])
    assert (review.changed.tolist(), review.dropped().tolist()) == ([5], [30])


def test_row_numbers_that_were_dealt_anew_mislead_nobody(penguins):
    numbered = KEYS["row numbers"]
    saved = decided(numbered(penguins)).to_bytes()
    review = nbo.Review.load(saved, numbered(penguins.iloc[::-1]))
    assert review.positions("reject").tolist() == [343 - 30]
    review = nbo.Review.load(saved, numbered(penguins.drop(index=300)))
    assert review.unmatched["decision"].tolist() == ["keep"]
    last = nbo.Review(numbered(penguins))
    last.mark("keep", positions=[343])
    review = nbo.Review.load(last.to_bytes(), numbered(penguins.drop(index=[341, 342])))
    assert review.positions("keep").tolist() == [341]


@pytest.mark.parametrize("key", ["names", "index"])
def test_labels_that_were_dealt_anew_mislead_nobody(penguins, key):
    saved = decided(KEYS[key](penguins)).to_bytes()
    review = nbo.Review.load(saved, KEYS[key](penguins.iloc[::-1]))
    assert (review.positions("reject").tolist(), review.n_changed) == ([343 - 30], 0)
    review = nbo.Review.load(saved, penguins.set_axis([f"new {i}" for i in range(344)]))
    assert review.positions().tolist() == [5, 30, 300]


def test_identical_rows_are_never_guessed_between(penguins):
    doubled = pd.concat([penguins, penguins.iloc[[10, 20]]], ignore_index=True)
    review = nbo.Review(doubled)
    review.mark("reject", positions=[344])
    review.mark("keep", positions=[20, 345])
    extended = pd.concat([doubled, penguins.iloc[[10]]], ignore_index=True)
    assert state(nbo.Review.load(review.to_bytes(), extended)) == state(review)
    turned = nbo.Review.load(review.to_bytes(), doubled.iloc[::-1])
    assert turned.to_frame()["decision"].to_dict() == {20: "keep", 345: "keep"}
    assert turned.unmatched["decision"].tolist() == ["reject"]
    assert nbo.Review.load(review.to_bytes(), penguins).positions("reject").tolist() == []


def test_what_was_matched_is_reported(penguins):
    birds = KEYS["names"](penguins)
    review = nbo.Review(birds.iloc[:100].replace(16.7, 36.7))
    assert str(review.restore(decided(birds).to_bytes())) == (
        "Restored the decisions on 2 rows, matched by bird. 1 row changed since, and should be "
        "seen again. Those on 1 row not found here are kept."
    )


def test_an_unrelated_table_is_refused(birds):
    rng, saved = np.random.default_rng(0), decided(birds).to_bytes()
    measured = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
    next_year = birds.assign(**{name: rng.normal(50, 9, 344).round(1) for name in measured})
    next_year[["species", "island"]] = next_year[["species", "island"]].to_numpy()[::-1]
    for other in (nbo.datasets.load_mammals(), next_year):
        with pytest.raises(ValueError, match="belongs to another table"):
            nbo.Review.load(saved, other)
    with pytest.raises(ValueError, match="belongs to another table"):
        nbo.detect(next_year).cleaned(decided(birds))


def test_rows_that_agree_by_chance_do_not_make_a_table_related():
    first, second = np.random.default_rng(0).normal(50, 12, (2, 400, 2)).round()
    review = nbo.Review(first)
    review.mark("reject", positions=np.arange(100))
    with pytest.raises(ValueError, match="belongs to another table"):
        nbo.Review.load(review.to_bytes(), second)


def test_the_format_of_a_table_does_not_matter(penguins, tmp_path):
    days = pd.date_range("2008-11-01", periods=len(penguins))
    table = penguins.assign(seen=days, tag=2**62 + np.arange(344) * 3)
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    review = decided(table)
    for data in (tmp_path / "table.csv", table.convert_dtypes(), table.astype(str)):
        loaded = nbo.Review.load(review.to_bytes(), data)
        assert (loaded.matched.by, loaded.positions().tolist()) == ("position", [5, 30, 300])


def test_digests_are_those_that_the_format_describes():
    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    def digest(word, kind):
        return mix((mix(word % 2**64) + kind) % 2**64) >> 16

    text = sum(mix(256 * place + byte) for place, byte in enumerate("Adélie".encode(), 1))
    number = int(np.float64(np.float32(39.1)).view(np.uint64))
    assert value_digests([" Adélie", 39.1, "1970-01-02", None, "NA"]).tolist() == [
        digest(text, 3),
        digest(number, 1),
        digest(86_400 * 10**6, 2),
        0,
        0,
    ]
