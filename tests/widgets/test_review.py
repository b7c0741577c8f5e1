"""Uploads, decisions and downloads."""

import io

import pandas as pd
import pytest

import notebook_outliers as nbo
from notebook_outliers.report import EXPORTS

from . import user


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def test_with_no_data_it_asks_for_an_upload(explore, penguins):
    explorer = explore()
    assert "Drop a table here" in user.words(explorer)
    assert "image/png" not in explorer._repr_mimebundle_()
    with pytest.raises(ValueError, match="no table yet"):
        _ = explorer.report
    user.upload(explorer, "open", "birds.csv", csv(penguins, sep=";", decimal=","))
    assert list(explorer.report.flagged) == list(nbo.detect(penguins).flagged)


def test_the_prompt_offers_an_example(explore):
    explorer = explore()
    user.click(explorer, "example")
    assert "342 rows" in explorer.report.summary


def test_an_unreadable_upload_leaves_the_table_as_it_was(explorer):
    report = explorer.report
    user.upload(explorer, "open", "names.csv", b"name\nAda\nGrace\n")
    assert "no column of measurements" in explorer.error
    assert explorer.report is report


def test_an_upload_shows_its_progress_and_can_be_cancelled(explore, penguins):
    explorer = explore()
    user.upload(
        explorer, "open", "birds.csv", csv(penguins), lambda: user.click(explorer, "cancel")
    )
    assert (explorer.table, explorer.activity) == (None, None)
    user.upload(explorer, "open", "birds.csv", csv(penguins))
    assert (len(explorer.table), explorer.activity) == (len(penguins), None)


def test_an_ambiguous_decimal_mark_is_asked_about(explore):
    explorer = explore()
    lines = [
        f"{1 + i % 7}.{100 + i * 37 % 900};{2 + i % 5}.{100 + i * 53 % 900}" for i in range(40)
    ]
    user.upload(explorer, "open", "counts.csv", "\n".join(["a;b", *lines]).encode())
    user.click(explorer, "answer", "Decimal comma (1,5)")
    assert explorer.report.table.matrix[0].tolist() == [1100, 2100]


def test_another_table_never_costs_decisions_unasked(explorer, penguins, downloads):
    explorer.n_clusters, explorer.selection = 2, [17]
    explorer.mark("reject")
    user.upload(explorer, "open", "few.csv", csv(penguins.iloc[:100, :4]))
    assert len(explorer.report.table) == len(penguins)
    user.click(explorer, "answer", "Download them and open")
    assert nbo.Review.load(downloads["review.json"], penguins).decisions([17]) == ["reject"]
    assert len(explorer.report.table) == 100
    assert (explorer.selection, explorer.n_clusters, explorer.error) == ([], "auto", "")
    assert len(explorer.review.positions()) == 0


def test_rows_are_decided_singly_or_together_with_a_note_and_undo(explorer):
    assert not user.offered(explorer, "decide")
    user.click(explorer, "row", 17)
    user.click(explorer, "decide", "keep", text="a big bird")
    user.click(explorer, "row", 100)
    user.click(explorer, "row", 250, extend=True)
    user.click(explorer, "decide", "reject", text="")
    assert explorer.review.decisions([17, 100, 250]) == ["keep", "reject", "reject"]
    assert "a big bird" in user.words(explorer)
    user.click(explorer, "undo")
    assert explorer.review.decisions([17, 100, 250]) == ["keep", "", ""]
    user.click(explorer, "redo")
    assert explorer.review.counts["reject"] == 2


def test_the_table_follows_a_review_that_code_edits(explorer):
    explorer.review.mark("unsure", labels=[8], note="ask the lab")
    user.change(explorer, "list", "reviewed")
    assert user.listed(explorer) == [8]
    assert "ask the lab" in user.words(explorer)


def test_rows_that_were_not_scored_are_listed_with_the_reason(explorer):
    user.change(explorer, "list", "unscored")
    assert user.listed(explorer) == [3, 271]
    user.click(explorer, "row", 3)
    assert "missing" in user.words(explorer)
    assert explorer.error == ""


def test_a_review_comes_back_on_its_own_table_only(explore, explorer, penguins, downloads):
    explorer.review.mark("reject", labels=[17])
    user.click(explorer, "export", "review")
    same, other = explore(penguins), explore(penguins.iloc[:-1])
    for each in (same, other):
        user.upload(each, "load", "review.json", downloads["review.json"])
    assert same.review.decisions([17]) == ["reject"]
    assert "another table" in other.error


def test_every_export_has_a_button(explorer, downloads):
    explorer.review.mark("keep", labels=[17])
    for key in EXPORTS:
        user.click(explorer, "export", key)
    assert set(downloads) == {export.file_name for export in EXPORTS.values()}
    assert pd.read_csv(io.BytesIO(downloads["verdicts.csv"])).decision[17] == "keep"


def test_users_text_stays_text(explore, penguins):
    markup = '<img src=x title="a"> & <b>'
    table = penguins.rename(columns={"body_mass_g": markup, "island": f"{markup} island"})
    explorer = explore(table.set_axis([f"{markup}{i}" for i in table.index]))
    user.click(explorer, "row", 17)
    user.click(explorer, "decide", "keep", text=markup)
    explorer.columns = [markup, f"{markup}?"]
    outliers = user.mark(explorer, "outliers")
    user.point_event(outliers, "hover", 0)
    assert f"{markup}17" in user.words(explorer)
    shown = user.elements(user.page(explorer) + outliers.tooltip.value)
    assert not any(name == "img" or "src" in attributes for name, attributes in shown)
