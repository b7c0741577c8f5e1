"""Groups and a reference, set on screen."""

import re

import numpy as np

import notebook_outliers as nbo

from . import user
from .pane_user import GridUser


def show_group(explorer, name):
    number = re.search(rf'<option value="(\d*)"[^>]*>{name}', user.page(explorer))[1]
    user.change(explorer, "group", number)


def test_one_group_can_be_shown_alone(explorer, penguins):
    user.click(explorer, "by", "species")
    flagged = nbo.detect(penguins, by="species").flagged
    np.testing.assert_array_equal(explorer.report.flagged, flagged)
    gentoo = np.flatnonzero(penguins.species == "Gentoo").tolist()

    explorer.selection = [17]
    show_group(explorer, "Gentoo")
    assert explorer.selection == []
    assert set(user.listed(explorer)) == set(flagged) & set(gentoo) >= {250}
    assert explorer.state.group_rows.tolist() == gentoo
    grid = GridUser(explorer)
    assert grid.everything() == gentoo
    explorer.alpha = 0.01
    assert grid.everything() == gentoo

    user.click(explorer, "by", "species")
    assert len(grid.everything()) == len(penguins)
    assert "groups</option>" not in user.page(explorer)


def test_a_trusted_table_can_be_uploaded_and_removed(explore, penguins):
    trusted = nbo.datasets.load_penguins().to_csv(index=False).encode()
    explorer = explore(penguins.assign(body_mass_g=penguins.body_mass_g / 1000))
    user.upload(explorer, "reference", "january.csv", trusted)
    assert "Against january.csv" in user.words(explorer)
    (shift,) = (one for one in explorer.report.found if one.kind == "shift")

    grid = GridUser(explorer)
    for _ in explorer.report.found:
        grid.press("n")
        if explorer.state.finding is shift:
            break
    assert grid.cursor[1] == "body_mass_g"
    assert explorer.report.reason(shift) in user.words(explorer)

    user.click(explorer, "no reference")
    assert "shift" not in explorer.report.findings().kind.tolist()
    assert explorer.error == ""


def test_a_file_that_cannot_be_a_reference_changes_nothing(explorer):
    before = explorer.report
    user.upload(explorer, "reference", "empty.csv", b"")
    assert explorer.error
    assert (explorer.reference, explorer.report) == (None, before)


def test_a_misspelt_level_is_in_the_group_that_was_meant(explore, penguins):
    penguins["species"] = penguins.species.astype(str)
    gentoo = np.flatnonzero(penguins.species == "Gentoo").tolist()
    penguins.loc[gentoo[0], "species"] = "Gentooo"
    explorer = explore(penguins, by=["species"])
    assert "Show all 3 groups" in user.words(explorer)
    show_group(explorer, "Gentoo")
    assert explorer.state.group_rows.tolist() == gentoo
    explorer.by = ["species", "sex"]
    assert "Gentoo, missing" in user.words(explorer)
    assert "Gentooo, " not in user.words(explorer)
