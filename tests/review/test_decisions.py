import copy
import pickle

import numpy as np
import pytest

import notebook_outliers as nbo

from .conftest import state


def test_labels_and_positions_are_not_confused(penguins):
    review = nbo.Review(penguins.set_axis(np.arange(344)[::-1] // 2))
    review.mark("keep", labels=[0])
    review.mark("reject", positions=[0])
    assert review.positions("keep").tolist() == [342, 343]
    assert review.positions("reject").tolist() == [0]


def test_a_note_outlasts_a_change_of_mind_but_not_a_cleared_decision(review):
    review.mark("unsure", labels=5)
    review.mark(None, labels=30)
    assert review.notes([5, 30]) == ["Waage prüfen", ""]
    assert review.counts == {"keep": 1, "reject": 0, "unsure": 1}


def test_undo_and_redo_retrace_any_history(penguins):
    rng, review = np.random.default_rng(0), nbo.Review(penguins)
    history = [(state(review), review.summary)]
    for _ in range(40):
        rows = rng.integers(10, size=3)
        if rng.random() < 0.3:
            review.correct(rows, "body_mass_g", rng.choice([None, 3000, 4000.5]))
        else:
            decision = rng.choice(["keep", "reject", "unsure", None])
            review.mark(decision, positions=rows, note=rng.choice(["a", "", None]))
        history.append((state(review), review.summary))
    for earlier in history[-2::-1]:
        assert review.undo()
        assert (state(review), review.summary) == earlier
    assert not review.undo()
    for later in history[1:]:
        assert review.redo()
        assert (state(review), review.summary) == later


@pytest.mark.parametrize(
    ("decision", "rows", "error"),
    [
        ("drop", {"positions": [1]}, ValueError),
        ("keep", {"positions": [1, 344]}, IndexError),
        ("keep", {"positions": [True, False]}, TypeError),
        ("keep", {"labels": [1, "x"]}, KeyError),
        ("keep", {}, TypeError),
    ],
)
def test_a_bad_mark_changes_nothing(review, decision, rows, error):
    before = state(review)
    with pytest.raises(error):
        review.mark(decision, **rows)
    assert state(review) == before


def test_decisions_survive_another_method_and_other_columns(review, penguins):
    other = nbo.detect(penguins, nbo.ThresholdGraph(), columns=["bill_length_mm"])
    assert other.annotated(review)["decision"][5] == "reject"


def test_a_decision_on_a_row_overrules_the_verdict_on_its_group(review):
    review.remember({}, {"flag": [6, 7, 8, 9], "keep": [30, 31]})
    review.correct(8, "body_mass_g", 4000)
    assert review.dropped().tolist() == [5, 6, 9, 30]
    assert review.retained().tolist() == [7, 8, 31]
    assert review.positions().tolist() == [5, 7, 8, 30]


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_a_copy_goes_its_own_way(penguins, tmp_path, duplicate):
    review, heard = nbo.Review.open(tmp_path / "review.json", penguins), []
    review.correct(5, "body_mass_g", 3650)
    review.watch(lambda: heard.append(1))
    twin, before = duplicate(review), state(review)
    assert state(twin) == before
    assert twin.undo()
    assert (state(review), heard) == (before, [])
    assert state(nbo.Review.load(review.path, penguins)) == before
