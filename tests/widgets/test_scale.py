"""Long tables, and long sessions."""

import gc
import json
import weakref

import numpy as np
import pytest
from ipywidgets import Widget

import notebook_outliers as nbo

from ..benchmarks.families import clustered_with_strays
from . import user


@pytest.fixture(scope="module")
def X():
    return clustered_with_strays(60_000, 2, seed=0)[0]


def test_a_long_table_is_a_raster_until_zoomed_down_to_its_points(explore, X):
    explorer = explore(X)
    whole = user.picture(explorer).image.value
    assert user.picture(explorer).visible
    assert len(user.mark(explorer, "rows").x) == 0
    assert 0 < len(user.mark(explorer, "outliers").x) <= 100

    user.click(explorer, "mode", "zoom")
    (x, y), figure = X[0], user.figures(explorer)[0]
    for reach in (1, 0.05):
        figure.scale_x.set_state({"min": x - reach, "max": x + reach})
        figure.scale_y.set_state({"min": y - reach, "max": y + reach})
        assert user.picture(explorer).image.value != whole
    inside = (np.abs(X - X[0]) <= 0.05).all(axis=1)
    assert not user.picture(explorer).visible
    np.testing.assert_array_equal(user.mark(explorer, "rows").x, X[inside, 0])
    user.click(explorer, "unzoom")
    assert user.picture(explorer).image.value == whole


def test_brush_and_click_reach_rows_that_are_only_in_the_raster(explore, X):
    explorer = explore(X)
    low, high = np.quantile(X, [0.2, 0.7], axis=0)
    user.brush(explorer, (low[0], high[0]), (low[1], high[1]))
    assert explorer.selection == np.flatnonzero(((low <= X) & (high >= X)).all(axis=1)).tolist()
    click = {"event": "element_click", "data": {"click_x": X[7, 0], "click_y": X[7, 1]}}
    user.picture(explorer)._handle_custom_msg(click, [])
    assert explorer.selection == [7]


def test_the_table_pages_and_turns_to_a_selected_row(explore, X):
    explorer = explore(X)
    report, first = explorer.report, user.listed(explorer)
    flagged = [row for row in report.flagged.tolist() if not report.in_bulk[row]]
    user.click(explorer, "page", 1)
    assert first + user.listed(explorer) == flagged[: 2 * len(first)]
    explorer.selection = [flagged[-1]]
    assert user.listed(explorer)[-1] == flagged[-1]


def test_traffic_is_bounded_whatever_the_rows(explore, monkeypatch):
    sent = []

    def count(_, message, buffers=None):
        sent.append(len(json.dumps(message)) + sum(memoryview(b).nbytes for b in buffers or []))

    monkeypatch.setattr(Widget, "_send", count)
    totals = []
    for n_rows in (20_000, 300_000):
        explorer = explore(clustered_with_strays(n_rows, 2, seed=0)[0])
        sent.clear()
        explorer.n_clusters = 2
        user.brush(explorer, (-1e3, 1e3), (-1e3, 1e3))
        assert len(explorer.selection) > 0.99 * n_rows
        totals.append(sum(sent))
    # A fuller picture compresses less well, but sending one bit a row would pass this bound.
    assert totals[1] - totals[0] < 280_000 / 8


def test_slider_moves_leak_neither_widgets_nor_reports(explore, X):
    explorer = explore(X[:2000])
    slider = user.control(explorer, "Clusters, k")

    def after_moves(n_moves):
        for move in range(n_moves):
            slider.value = 1 + move % 4
        gc.collect()
        # pandas keeps weak references to views, and prunes them only every few hundred.
        objects = [one for one in gc.get_objects() if type(one) is not weakref.ref]
        return (
            len(user.open_widgets()),
            sum(type(one) is nbo.Report for one in objects),
            len(objects),
        )

    (*early, early_objects), (*late, late_objects) = after_moves(8), after_moves(80)
    assert late == early
    assert late_objects - early_objects < 80


def test_opening_sends_each_widget_once_and_finished(explore, X, monkeypatch):
    updated = []

    def note(widget, message, buffers=None):
        if widget.comm is not None:
            updated.append(widget)

    monkeypatch.setattr(Widget, "_send", note)
    before = user.open_widgets()
    explorer = explore(X[:200])
    assert updated == [explorer]
    assert len(user.open_widgets() - before) <= 85
