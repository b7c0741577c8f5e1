"""The Columns view."""

import re

import pytest

from . import user
from .pane_user import GridUser


@pytest.fixture
def explorer(explorer):
    user.click(explorer, "view", "Columns")
    return explorer


def test_the_bars_and_gaps_of_a_column_count_all_its_rows(explorer, penguins):
    for name in penguins:
        line = user.page(explorer).split(f'data-key="column {name}"')[1].split("</tr>")[0]
        sizes = map(int, re.findall(r": (\d+) rows?</title>", line))
        assert sum(sizes) == penguins[name].count()
    user.click(explorer, "gaps", "sex")
    assert GridUser(explorer).positions == penguins.index[penguins.sex.isna()].tolist()


def test_the_findings_of_one_column_can_be_listed(explorer):
    user.click(explorer, "blamed", "body_mass_g")
    findings = explorer.report.findings()
    blaming = findings[["body_mass_g" in columns for columns in findings["columns"]]]
    assert [[row] for row in user.listed(explorer)] == blaming.positions.tolist()
    assert 17 in user.listed(explorer)


def test_a_role_decides_whether_a_column_is_measured(explorer):
    user.change(explorer, "role", "unused", "body_mass_g")
    assert "body_mass_g" not in explorer.report.table.columns
    assert not explorer.report.is_outlier[17]
    user.change(explorer, "role", "measurement", "body_mass_g")
    assert explorer.report.is_outlier[17]


def test_codes_become_gaps(explorer):
    user.change(explorer, "codes", "9500, -1", "body_mass_g")
    assert explorer.missing == {"body_mass_g": [9500, -1]}
    assert not explorer.report.is_outlier[17]
    assert GridUser(explorer).cell(17, "body_mass_g")[:2] == ["9500", "gap"]


def test_a_range_is_plain_data_and_a_bad_one_changes_nothing(explorer):
    user.change(explorer, "high", "6000", "body_mass_g")
    user.change(explorer, "low", "2500,5", "body_mass_g")
    assert explorer.ranges == {"body_mass_g": (2500.5, 6000)}
    for text in ("7000", "light"):
        user.change(explorer, "low", text, "body_mass_g")
        assert text in explorer.error
        assert explorer.ranges == {"body_mass_g": (2500.5, 6000)}
    user.change(explorer, "low", "", "body_mass_g")
    user.change(explorer, "high", " ", "body_mass_g")
    assert not explorer.ranges
