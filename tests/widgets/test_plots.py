"""What the plots draw, and how they are tied to the table."""

import io

import numpy as np
import pandas as pd
import pytest
import traitlets
from PIL import Image, ImageColor

from notebook_outliers.plotting.palette import CLUSTER_COLOURS, OUTLIER_COLOUR
from notebook_outliers.plotting.window import Window
from notebook_outliers.widgets.plots.names import place_names
from notebook_outliers.widgets.plots.raster import Raster

from . import user
from .user import PLANTED


def test_outliers_are_drawn_where_their_values_are_and_named(explorer, penguins):
    outliers, flagged = user.mark(explorer, "outliers"), explorer.report.flagged
    np.testing.assert_array_equal(outliers.x, penguins[explorer.x].iloc[flagged])
    np.testing.assert_array_equal(outliers.y, penguins[explorer.y].iloc[flagged])
    assert outliers.marker != user.mark(explorer, "rows").marker
    assert any(f"row {row}" in list(outliers.names) for row in PLANTED)


def test_with_two_columns_the_ellipses_are_the_limit(explore, penguins):
    explorer = explore(penguins, columns=["bill_length_mm", "bill_depth_mm"], n_clusters=1)
    ellipse = user.mark(explorer, "ellipses")
    outline = pd.DataFrame({explorer.x: ellipse.x.ravel(), explorer.y: ellipse.y.ravel()})
    np.testing.assert_allclose(explorer.report.detector.score_samples(outline), -1, rtol=1e-6)


def test_axes_and_selection_never_refit(explorer):
    report = explorer.report
    user.control(explorer, "x").value = "principal components"
    assert explorer.y == "principal components"
    assert user.figures(explorer)[0].axes[0].label.startswith("component 1")
    explorer.y = "body_mass_g"
    assert explorer.x in set(explorer.columns) - {"body_mass_g"}
    explorer.selection = pd.Index([2, 1])
    assert explorer.selection == [1, 2]
    assert explorer.report is report
    with pytest.raises(traitlets.TraitError, match="bill_depth_mm"):
        explorer.x = "wings"


@pytest.mark.parametrize("row", PLANTED)
def test_a_click_in_the_table_shows_the_row_on_the_plot_and_its_profile(explorer, row):
    column, value = PLANTED[row]
    explorer.x, explorer.y = [name for name in explorer.columns if name != column][:2]
    user.click(explorer, "row", row)
    assert explorer.selection == [row]
    ring = user.mark(explorer, "selection")
    assert {explorer.x: ring.x[0], explorer.y: ring.y[0]}[column] == value
    assert "Rows like it" in user.words(explorer)


def test_a_click_on_a_point_shows_its_row_in_the_table(explorer):
    user.point_event(user.mark(explorer, "rows"), "element_click", 5)
    # Row 3 has no measurements, so the sixth point is the seventh row.
    assert explorer.selection == [6]
    assert user.listed(explorer) == [6]


def test_a_tooltip_gives_the_values_and_the_reason(explorer):
    outliers = user.mark(explorer, "outliers")
    user.point_event(outliers, "hover", 0)
    assert explorer.report.reasons(explorer.report.flagged[:1])[0] in outliers.tooltip.value


def test_a_brush_gives_index_labels(explore, penguins):
    named = penguins.set_axis([f"bird {i}" for i in range(len(penguins))])
    explorer = explore(named, x="bill_length_mm", y="body_mass_g")
    user.brush(explorer, (40, 45), (3000, 4000))
    inside = named.bill_length_mm.between(40, 45) & named.body_mass_g.between(3000, 4000)
    assert explorer.selection == list(named.index[inside])


def test_a_click_selects_one_row_of_those_that_share_a_label(explore, penguins):
    explorer = explore(penguins.set_index("species"))
    user.click(explorer, "row", 17)
    assert (explorer.selection, list(explorer.selected)) == (["Adelie"], [17])
    explorer.selection = ["Gentoo"]
    assert len(explorer.selected) == (penguins.species == "Gentoo").sum()


def test_large_integers_reach_the_browser_whole(explore):
    values = np.random.default_rng(0).integers(5 * 10**9, 6 * 10**9, size=(60, 2))
    dots = user.mark(explore(pd.DataFrame(values, columns=["bytes", "reads"])), "rows")
    sent = dots.get_state("x")["x"]
    np.testing.assert_array_equal(np.frombuffer(sent["value"], sent["dtype"]), values[:, 0])


def test_one_column_is_drawn_against_the_row_position(explore, penguins):
    explorer = explore(penguins, columns=["body_mass_g"])
    assert (explorer.x, explorer.y, explorer.error) == ("row position", "body_mass_g", "")
    assert 9500 in user.mark(explorer, "outliers").y


def test_an_axis_of_dates_is_labelled_with_dates(explore, penguins):
    explorer = explore(penguins.assign(seen=pd.date_range("2021-03-01", periods=344, freq="3D")))
    explorer.x = "seen"
    assert "2022" in user.figures(explorer)[0].axes[0].tick_labels.values()


def test_the_distance_plots_part_flagged_rows_from_the_rest(explorer):
    user.click(explorer, "tab", "Distances")
    assert user.mark(explorer, "outliers", figure=1).y.min() > 1
    user.point_event(user.mark(explorer, "outliers", figure=1), "element_click", 0)
    assert explorer.selection == [explorer.report.flagged[0]]
    user.click(explorer, "tab", "Robust or classical")
    outliers, rows = (user.mark(explorer, name, figure=1) for name in ("outliers", "rows"))
    assert outliers.y.max() == rows.y.max()


def test_the_raster_puts_each_row_on_its_pixel_with_outliers_on_top():
    x, y = np.r_[np.full(1000, 25.0), 75, 25], np.r_[np.full(1000, 40.0), 10, 40]
    clusters = np.r_[np.zeros(1000, int), 1, 0]
    raster = Raster(x, y, np.arange(len(x)), Window(0, 100, 0, 50), (200, 100))

    def pixel(flagged, across, down):
        png = raster.paint((*CLUSTER_COLOURS, OUTLIER_COLOUR), clusters, np.array(flagged, int))
        return Image.open(io.BytesIO(png)).convert("RGBA").getpixel((across, down))

    assert pixel([], 50, 20)[:3] == ImageColor.getrgb(CLUSTER_COLOURS[0])
    assert pixel([], 150, 80)[:3] == ImageColor.getrgb(CLUSTER_COLOURS[1])
    assert pixel([], 50, 20)[3] > pixel([], 150, 80)[3] > 100
    assert pixel([], 100, 50)[3] == 0
    assert pixel([1001], 50, 20)[:3] == ImageColor.getrgb(OUTLIER_COLOUR)


def test_a_name_never_ends_beside_another_point():
    level = np.full(3, 50.0)
    hemmed_in = place_names(["Ada"], np.array([100.0, 55, 145]), level, 400, 100)
    assert hemmed_in[:, 0].tolist() == ["", ""]
    assert place_names(["Ada"], np.array([100.0, 20, 145]), level, 400, 100)[1, 0] == "Ada"
