import json
import os

import numpy as np
import pandas as pd
import pytest

import notebook_outliers as nbo


@pytest.fixture
def review(report):
    review = nbo.Review(report)
    review.mark("reject", positions=[5, 30], note="Waage prüfen")
    review.mark("keep", positions=[7])
    return review


def state(review):
    return review.to_frame().to_dict("index")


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


def test_undo_and_redo_retrace_any_history(report):
    rng, review = np.random.default_rng(0), nbo.Review(report)
    history = [state(review)]
    for _ in range(30):
        decision = rng.choice(["keep", "reject", "unsure", None])
        review.mark(decision, positions=rng.integers(10, size=3), note=rng.choice(["a", "", None]))
        history.append(state(review))
    for earlier in history[-2::-1]:
        assert review.undo()
        assert state(review) == earlier
    assert not review.undo()
    for later in history[1:]:
        assert review.redo()
        assert state(review) == later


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


def test_a_saved_review_recognises_its_table_in_another_format(review, penguins, tmp_path):
    review.save(tmp_path / "review.json")
    penguins.to_csv(tmp_path / "table.csv", sep=";", decimal=",", index=False)
    for data in (tmp_path / "table.csv", penguins.convert_dtypes()):
        assert state(nbo.Review.load(tmp_path / "review.json", data)) == state(review)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.iloc[1:], "it had 344 rows"),
        (lambda table: table.drop(columns="sex"), "columns sex"),
        (lambda table: table.iloc[::-1], "order of its rows"),
        (lambda table: table.replace(39.1, 39.2), "its values"),
        (lambda table: table.replace("Dream", "dream"), "its values"),
    ],
)
def test_another_table_is_refused(review, penguins, change, cause):
    with pytest.raises(ValueError, match=f"another table: .*{cause}"):
        nbo.Review.load(review.to_bytes(), change(penguins))
    with pytest.raises(ValueError, match="another table"):
        nbo.detect(change(penguins)).cleaned(review)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"format": "other"}, "not a saved review"),
        ({"version": 2}, "version 2"),
        ({"decisions": [{"position": 999, "decision": "keep"}]}, "damaged"),
        ({"decisions": [{"position": 1, "decision": "drop"}]}, "damaged"),
    ],
)
def test_a_bad_file_leaves_the_decisions_alone(review, edit, message):
    before = state(review)
    with pytest.raises(ValueError, match=message):
        review.restore(json.dumps(json.loads(review.to_bytes()) | edit).encode())
    assert state(review) == before


def test_loading_over_decisions_can_be_undone(review, report):
    before = state(review)
    review.restore(nbo.Review(report).to_bytes())
    assert state(review) == {}
    review.undo()
    assert state(review) == before


def test_dates_are_the_same_parsed_or_as_text(penguins):
    days = pd.date_range("2008-11-01", periods=len(penguins))
    saved = nbo.Review(penguins.assign(seen=days)).to_bytes()
    assert nbo.Review.load(saved, penguins.assign(seen=days.astype(str))).summary == "no decisions"


def test_a_name_may_start_with_a_tilde(review, penguins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    review.save("~review.json")
    (tmp_path / "~birds.csv").write_text(penguins.to_csv(index=False))
    assert state(nbo.Review.load("~review.json", "~birds.csv")) == state(review)


def test_a_failed_save_leaves_the_old_file_whole(review, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    review.save(path := tmp_path / "review.json")
    before = path.read_bytes()
    review.mark("unsure", labels=1)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        review.save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]
