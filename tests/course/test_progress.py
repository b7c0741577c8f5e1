"""Saving, restoring and marking."""

import json

import openpyxl
import pandas as pd
import pytest

from notebook_outliers.course import Lab, results
from notebook_outliers.course.__main__ import main
from notebook_outliers.course.progress import LABS

from ..widgets.user import upload, words


@pytest.fixture
def files(solved):
    return {name: variables["lab"].progress.to_bytes() for name, variables in solved.items()}


def edited(content, **changes):
    return json.dumps(json.loads(content) | changes).encode()


def with_evidence(content, evidence):
    tasks = json.loads(content)["tasks"]
    return edited(content, tasks={name: tasks[name] | {"evidence": evidence} for name in tasks})


@pytest.mark.parametrize("name", LABS)
def test_an_uploaded_file_brings_back_answers_and_widgets(new_lab, closing, files, name):
    lab = new_lab(name)
    upload(lab, "restore", "progress.json", files[name])
    assert "8 of 8 tasks right" in words(lab)
    for task in {"masking", "groups", "review", "rings", "cliff"} & lab.progress.entries.keys():
        feedback = lab.check(task, closing(lab.widget(task)))
        assert feedback
        assert "earlier" not in feedback.message


def test_a_right_answer_outlasts_whatever_comes_after(new_lab, closing, solved):
    empty = new_lab("clusters").progress.to_bytes()
    lab = new_lab("clusters")
    assert lab.check("limit", solved["clusters"]["limit"])
    assert lab.check("limit", lambda *_: ...)
    assert "still counts" in lab.check("limit", lambda *_: 1).message
    lab.restore(empty)
    again = closing(Lab("clusters", "ADA"))
    fresh = new_lab("clusters")
    fresh.restore(again.progress.to_bytes())
    assert fresh.progress.verdicts["limit"]
    assert fresh.progress.entries["limit"].attempts == 1


def test_saving_from_a_new_kernel_keeps_what_the_file_had(new_lab, files, tmp_path):
    (path := tmp_path / "mine.json").write_bytes(files["threshold"])
    new_lab("threshold").save(path)
    assert results(tmp_path).right.tolist() == [8]
    (other := tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(ValueError, match="not a whole progress file"):
        new_lab("threshold").save(other)
    assert other.read_text() == "notes"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:200], "not a whole progress file"),
        (lambda content: b'{"cells": []}', "not a whole progress file"),
        (lambda content: b"[" * 100_000, "not a whole progress file"),
        (lambda content: content + b" " * 2_000_000, "not a whole progress file"),
        (lambda content: edited(content, version=2), "Update notebook-outliers"),
        (lambda content: edited(content, tasks=[]), "damaged"),
        (lambda content: edited(content, tasks={"links": {"attempts": "many"}}), "damaged"),
        (lambda content: edited(content, student="grace"), "Lab('threshold', 'grace')"),
    ],
)
def test_a_bad_upload_says_why_and_changes_nothing(new_lab, files, spoil, message):
    lab = new_lab("threshold")
    before = lab.progress.to_bytes()
    upload(lab, "restore", "progress.json", spoil(files["threshold"]))
    assert message in words(lab)
    assert lab.progress.to_bytes() == before


def test_a_class_becomes_one_table(new_lab, solved, files, tmp_path):
    (tmp_path / "late").mkdir()
    for path in ("a.json", "late/a (1).json"):
        (tmp_path / path).write_bytes(files["threshold"])
    (tmp_path / "b.json").write_bytes(files["clusters"])
    (tmp_path / "lab.ipynb").write_text('{"cells": []}')
    (tmp_path / ".DS_Store").write_text("")
    lab = new_lab("clusters", "007")
    lab.hint("limit")
    lab.check("limit", lambda *_: 1)
    lab.check("aic", lambda *_: 1 / 0)
    lab.check("distance", solved["clusters"]["squared_distances"])
    lab.save(tmp_path / "c.json")

    table = results(tmp_path)
    assert table.student[:4].tolist() == ["007", "ada", "ada", "ada"]
    assert table.right.tolist() == [1, 8, 8, 8, pd.NA]
    shown = table.loc[0, ["attempts", "hints", "distance", "limit", "aic", "masking"]]
    assert shown.tolist() == [3, 1, "right", "wrong", "wrong", "unanswered"]
    assert table.note.str.contains("several files").tolist() == [False, False, True, True, False]
    assert table.note[4].startswith("Not marked")


@pytest.mark.parametrize("evidence", [True, "right", [[1e308]] * 2, {"n_clusters": 10**9}, 10**400])
def test_marks_come_from_the_evidence_alone(files, tmp_path, evidence):
    for name, content in files.items():
        (tmp_path / f"{name}.json").write_bytes(with_evidence(content, evidence))
    assert results(tmp_path).right.tolist() == [0, 0]


def test_a_search_that_would_take_minutes_is_not_run(solved):
    progress = solved["threshold"]["lab"].progress
    slow = progress.entries["cliff"].evidence | {"generations": 100_000}
    assert "1000 or less" in progress.task("cliff").assess(slow).message


def test_saved_code_is_shown_and_never_run(new_lab, tmp_path, capsys):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    lab = new_lab("threshold")
    lab.progress.check("gray", sum, code)
    lab.save(tmp_path / "a.json")
    results(tmp_path)
    (restored := new_lab("threshold")).restore(tmp_path / "a.json")
    restored.recall("gray")
    assert capsys.readouterr().out == f"{code}\n"
    assert not (tmp_path / "ran").exists()


def test_no_text_from_a_student_becomes_a_formula(files, tmp_path, capsys):
    (folder := tmp_path / "class").mkdir()
    (folder / "=1+1.json").write_bytes(edited(files["threshold"], made_with="=2+2"))
    (folder / "@b.json").write_bytes(edited(files["threshold"], student="=3+3"))
    cells = results(folder).astype(str).to_numpy().ravel()
    assert not any(str(cell).startswith(tuple("=+-@")) for cell in cells)

    main([str(folder), "-o", str(tmp_path / "marks.xlsx")])
    rows = list(openpyxl.load_workbook(tmp_path / "marks.xlsx").active.iter_rows())
    assert [cell.value for cell in rows[1][:3]] == ["ada", "threshold", 8]
    assert not any(cell.data_type == "f" for row in rows for cell in row)
    assert "ada" in capsys.readouterr().out


def test_the_command_overwrites_nothing_and_names_a_wrong_folder(tmp_path, capsys):
    (marks := tmp_path / "marks.csv").write_text("by hand")
    for arguments, message in [
        ([tmp_path, "-o", marks], "must be a new file"),
        ([tmp_path / "absent"], "no folder"),
    ]:
        with pytest.raises(SystemExit):
            main(list(map(str, arguments)))
        assert message in capsys.readouterr().err
    assert marks.read_text() == "by hand"
