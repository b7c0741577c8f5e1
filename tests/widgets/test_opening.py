from pathlib import Path

import pytest

import notebook_outliers as nbo
from notebook_outliers.widgets.runtime import LiveHtml

from . import user

SAVED = Path(__file__).parents[1] / "data" / "saved-files"


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def choose(explorer, title, label):
    """Pick from the last list on screen that has this title."""
    for widget in reversed(user.on_screen(explorer, LiveHtml)):
        _, found, after = widget.value.rpartition(f' aria-label="{title}">')
        if found:
            opening = user.elements(widget.value.rpartition(found)[0] + ">")[-1][1]
            labels = [part.rpartition(">")[2] for part in after.split("</option>")]
            details = {"text": str(labels.index(label))}
            message = {"action": opening["data-change"], "value": opening["data-value"]}
            return widget._handle_custom_msg(message | {"details": details}, [])
    raise AssertionError(f"no list called {title}")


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
    user.upload(explorer, "open", "names.csv", b"name,age\n")
    assert "a header but no rows" in explorer.error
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


def test_a_path_asks_its_question_too_and_keeps_the_callers_columns(explore):
    explorer = explore(SAVED / "ambiguous-numbers.csv", columns=["visits"], n_clusters=1)
    assert "Which is the decimal mark?" in user.words(explorer)
    assert "S0 2.560 802" in user.words(explorer)
    with pytest.raises(ValueError, match="marks decimals or thousands"):
        _ = explorer.report
    user.click(explorer, "answer", "Decimal comma (1,5)")
    assert explorer.report.table.matrix[0].tolist() == [2560]
    assert (explorer.n_clusters, explorer.error) == (1, "")
    assert not user.offered(explorer, "read")


def test_a_sheet_is_chosen_by_code_or_beside_the_files_name(explore):
    assert len(explore(SAVED / "quarter.xlsx", sheet="March").table) == 150
    explorer = explore(SAVED / "quarter.xlsx")
    assert "quarter.xlsx" in user.words(explorer)
    choose(explorer, "Sheet", "February")
    assert len(explorer.report.table) == 120


def test_options_are_previewed_before_they_are_applied(explore):
    explorer = explore()
    user.upload(explorer, "open", "<b>.csv", (SAVED / "polish-cp1250.csv").read_bytes())
    assert "&lt;b&gt;.csv" in user.page(explorer)
    user.click(explorer, "reading")
    assert "Central European (1250), found" in user.words(explorer)
    assert not user.offered(explorer, "read")
    choose(explorer, "Encoding", "Western (1252)")
    assert "D³ugoœæ" in user.words(explorer)
    assert explorer.columns[0] == "Długość"
    user.click(explorer, "header", 3)
    user.click(explorer, "read")
    assert (len(explorer.report.table), explorer.table.frame.columns[1]) == (48, "Gdañsk")


def test_a_file_that_its_options_can_mend_is_shown_with_them(explore, penguins):
    content = b"a,b\n" + csv(penguins.iloc[:, 2:5].dropna().set_axis([7, 1, 4], axis=1))
    explorer = explore(content)
    assert "choose the header row" in explorer.error
    choose(explorer, "Header", "Line 2")
    user.click(explorer, "read")
    assert explorer.report.table.columns == ["7", "1", "4"]
    with pytest.raises(ValueError, match="damaged"):
        explore(b"PAR1 broken")


def test_each_sheet_keeps_a_review_of_its_own(explore, tmp_path):
    path = tmp_path / "quarter.review.json"
    explorer = explore(SAVED / "quarter.xlsx", review=path)
    explorer.review.mark("reject", positions=[1])
    choose(explorer, "Sheet", "February")
    explorer.review.mark("keep", positions=[2])
    assert explorer.question is None

    again = explore(SAVED / "quarter.xlsx", review=path)
    assert again.review.decisions([1, 2]) == ["reject", ""]
    choose(again, "Sheet", "February")
    assert again.review.decisions([1, 2]) == ["", "keep"]
