"""The findings, the map of odd cells and the profile strips of the HTML page and the card."""

import re

import numpy as np
import pytest

import notebook_outliers as nbo
from notebook_outliers.plotting.cell_marks import CellMarks
from notebook_outliers.plotting.strips import profile_of

from ..widgets.pane_user import CLUMP, LONE, table_with_a_group


@pytest.fixture(scope="module")
def report():
    return nbo.detect(table_with_a_group())


def section(page, heading):
    return page.split(f"<h2>{heading}")[1].split("<h2>")[0]


def test_a_group_is_one_line_beside_the_lone_outliers(report):
    page = section(report.to_html().decode(), "Findings")
    for markup in (page, report._repr_html_()):
        names = re.findall(r'<td class="nbo-name">(.*?)</td>', markup)
        assert sorted(names) == sorted([f"{len(CLUMP)} rows", *(f"row {row}" for row in LONE)])
    assert all(f"row {row}" in page for row in CLUMP)


def test_the_map_marks_each_odd_cell_on_its_side(report):
    for markup in (report.to_html().decode(), report._repr_html_()):
        marked = re.findall(r'<td class="nbo-is-(high|low|odd)"[^>]*>(.*?)</td>', markup)
        assert {("high", "75.00"), ("high", "80.00"), ("low", "22.00")} <= set(marked)
        assert len(marked) <= len(report.cells())


def test_no_decision_note_or_correction_is_left_off_the_page(report):
    review = nbo.Review(report)
    review.mark("reject", positions=CLUMP)
    review.mark("reject", positions=[CLUMP[3]], note="one of the group")
    review.mark("unsure", positions=[9], note="an ordinary row")
    review.correct(5, "a", 50, note="a slip")
    page = report.to_html(review=review).decode()
    assert "one of the group" in page
    assert "an ordinary row" in page
    assert re.search(r"<td>a</td><td>80.00</td><td>50[.0]*</td><td>a slip", page)


def test_the_page_says_what_was_declared():
    page = nbo.detect(table_with_a_group(), ranges={"a": (0, None)}, missing={"b": [22]}).to_html()
    assert b"a must be at least 0. In b, a gap is written as 22." in page


def test_a_strip_puts_the_value_on_the_right_side_of_its_band(report):
    marks = CellMarks(report)
    high, low = (profile_of(report, marks, row, 3).strips[0] for row in LONE[:2])
    assert (high.column, high.blamed, low.column) == ("a", True, "b")
    assert 0 <= high.start < high.stop < high.place <= 100
    assert 0 <= low.place < low.start < low.stop <= 100


def test_the_largest_float_has_a_place_on_its_strip():
    frame = table_with_a_group()
    frame.loc[5, "a"] = np.finfo(float).max
    report = nbo.detect(frame)
    assert profile_of(report, CellMarks(report), 5, 3).strips[0].place == 100
