"""The explorer in real JupyterLab. Every test also fails on an error in the browser's console."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import notebook_outliers as nbo

from ..widgets.user import PLANTED, damaged_penguins
from .explorer_page import ExplorerPage

IMPORTS = "import numpy as np, notebook_outliers as nbo"
MARKUP = "<img src=x onerror=alert(1)>"
CONTROLS = "button:enabled, select, input:enabled, summary, .noUi-handle, tr[tabindex='0']"


def test_controls_redraw_the_plot_and_the_report(run_notebook):
    notebook = run_notebook(
        IMPORTS,
        "penguins = nbo.datasets.load_penguins()\nexplorer = nbo.explore(penguins)\nexplorer",
    )
    screen = ExplorerPage(notebook.page)
    expect(screen.summary).to_contain_text("342 rows · 3 clusters")
    expect(screen.ellipses).to_have_count(3)
    assert screen.dots.count() >= 342
    assert len(screen.colours()) == 3

    screen.slide("Clusters, k", "ArrowLeft")
    expect(screen.ellipses).to_have_count(2)
    assert len(screen.colours()) == 2
    screen.control("Clustering").locator("select").press("ArrowDown")
    screen.choose("Estimator", "Robust (MCD)")
    for _ in range(4):
        screen.slide("Strictness.*", "ArrowLeft")
    notebook.wait_until("(explorer.covariance, explorer.alpha) == ('mcd', 0.5)")
    detector = nbo.ClusterMahalanobis(2, clusterer="kmeans", covariance="mcd", alpha=0.5)
    expected = nbo.detect(nbo.datasets.load_penguins(), detector)
    assert notebook.evaluate("explorer.report.flagged.tolist()") == expected.flagged.tolist() != []
    expect(screen.summary).to_have_text(expected.summary)
    expect(screen.outliers).to_have_count(len(expected.flagged))

    screen.outliers.first.hover(force=True)
    expect(notebook.page.locator(".nbo-tip:visible")).to_contain_text(
        expected.reasons(expected.flagged)[0]
    )
    screen.root.locator(".nbo-side .dot[style*='stroke-width: 14']").nth(3).click(force=True)
    notebook.wait_until("explorer.n_clusters == 4")

    screen.brush((0.1, 0.1), (0.5, 0.9))
    corners = screen.plot.locator(".selection").bounding_box()
    centres = screen.plot.locator(".dot[style*='stroke-width: 0;']").evaluate_all(
        "dots => dots.map((dot) => dot.getScreenCTM()).map(({ e, f }) => [e, f])"
    )
    offsets = (np.array(centres) - [corners["x"], corners["y"]]) / [
        corners["width"],
        corners["height"],
    ]
    inside = ((offsets >= 0) & (offsets <= 1)).all(axis=1).sum()
    assert len(notebook.evaluate("explorer.selection")) == pytest.approx(inside, abs=8)
    assert 30 < inside < 300

    selection = notebook.evaluate("explorer.selection")
    for tab in ("Distances", "Robust or classical", "Groups", "Threshold", "Consensus", "Compare"):
        screen.button(tab).click()
        expect(screen.button(tab)).to_have_attribute("aria-pressed", "true")
    expect(screen.root.locator(".nbo-compared .nbo-chart")).to_have_count(3)
    assert notebook.evaluate("explorer.selection, explorer.error") == (selection, "")

    notebook.execute("explorer.close()")
    expect(notebook.page.locator(".nbo")).to_have_count(0)


def test_upload_review_and_download(run_notebook, tmp_path, monkeypatch):
    penguins = damaged_penguins().rename(columns={"body_mass_g": MARKUP})
    penguins.to_csv(tmp_path / "birds.csv", index=False, sep=";", decimal=",")
    notebook = run_notebook(IMPORTS, "explorer = nbo.explore()\nexplorer")
    page, screen = notebook.page, ExplorerPage(notebook.page)
    screen.root.locator(".nbo-drop input").set_input_files(tmp_path / "birds.csv")
    expected = nbo.detect(penguins)
    expect(screen.summary).to_have_text(expected.summary)
    expect(screen.rows.first).to_contain_text(" of ")

    row = screen.rows.filter(has_text="line 19")
    row.click()
    expect(screen.root.locator(".nbo-profile .nbo-strips > span").first).to_contain_text(MARKUP)
    expect(screen.plot.locator(".axislabel", has_text=MARKUP)).to_have_count(1)
    screen.root.get_by_role("textbox", name="Note").fill(MARKUP)
    screen.button("Reject").click()
    expect(row).to_contain_text(f"reject{MARKUP}")
    screen.rows.filter(has_text="line 102").click(delay=120)
    notebook.wait_until("explorer.selection == [100]")
    screen.button("Keep").click()
    screen.button("Unsure").click()
    screen.button("Undo").click()
    notebook.wait_until("explorer.review.can_redo")
    expect(screen.root.locator("img")).to_have_count(0)

    verdicts = pd.read_csv(screen.download("Table with verdicts (CSV)"), sep=None, engine="python")
    assert verdicts.decision[[17, 100]].tolist() == ["reject", "keep"]
    assert verdicts.is_outlier[list(PLANTED)].all()
    review = nbo.Review.load(screen.download("Review (JSON)"), tmp_path / "birds.csv")
    assert review.notes([17, 100]) == [MARKUP, ""]
    monkeypatch.chdir(tmp_path)
    reproduced = runpy.run_path(str(screen.download("Python code")))["report"]
    assert reproduced.flagged.tolist() == expected.flagged.tolist()

    # It fits the laptop's window, and the Tab key reaches every control.
    window = page.locator(".jp-WindowedPanel-outer").bounding_box()
    assert screen.root.bounding_box()["height"] < window["height"]
    assert screen.root.evaluate("root => root.scrollWidth <= root.clientWidth")
    screen.root.evaluate(
        "root => root.addEventListener('focusin', (e) => (e.target.reached = true))"
    )
    screen.button("Clusters").focus()
    for _ in range(55):
        page.keyboard.press("Tab")
    unreached = screen.root.locator(CONTROLS).evaluate_all(
        "all => all.filter((e) => e.checkVisibility() && !e.reached).map((e) => e.outerHTML)"
    )
    assert unreached == []


SLOW_CLUSTERER = """
import time
from sklearn.cluster import KMeans
from notebook_outliers._numeric.progress import checkpoint

class Endless(KMeans):
    def fit(self, X, y=None, sample_weight=None):
        while True:
            time.sleep(0.02)
            checkpoint("Thinking it over", 0.5)

explorer.scheduler.gesture(setattr)(explorer, "clusterer", Endless())
"""


def test_a_long_table_zooms_brushes_and_cancels(run_notebook, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300_000, 2)), columns=["a", "b"])
    table.to_csv(tmp_path / "long.csv", index=False)
    # Jupyter drops its connection on any one message of this size.
    assert (tmp_path / "long.csv").stat().st_size > 10 * 2**20
    notebook = run_notebook(IMPORTS, "explorer = nbo.explore()\nexplorer")
    page, screen = notebook.page, ExplorerPage(notebook.page)
    screen.root.locator(".nbo-drop input").set_input_files(tmp_path / "long.csv")
    expect(screen.summary).to_contain_text("in 300,000 rows")
    picture = screen.plot.locator("image")
    expect(picture).to_be_visible()
    assert screen.dots.count() < 100

    screen.brush((0.02, 0.02), (0.98, 0.98))
    assert notebook.evaluate("len(explorer.selection)") > 299_000
    notebook.execute("explorer.selection = []")

    notebook.execute(SLOW_CLUSTERER)
    expect(screen.root.get_by_text("Thinking it over")).to_be_visible()
    screen.button("Cancel").click()
    expect(screen.control("Clustering").locator("select")).to_have_value("Gaussian mixture")

    screen.button("Zoom").click()
    screen.plot.locator("rect[style*='cursor: move']").wait_for(state="attached")
    page.mouse.move(*screen.point(0.75, 0.5))
    for _ in range(12):
        page.mouse.wheel(0, -400)
    expect(picture).to_be_hidden()
    notebook.wait_until("explorer.window and explorer.window.width < 0.5")
    expect(screen.dots.first).to_be_attached()
    screen.button("Show all").click()
    expect(picture).to_be_visible()


def test_a_slow_browser_loses_no_update(run_notebook):
    notebook = run_notebook(IMPORTS)
    # Every deadline that anywidget sets for loading a script is over at once.
    notebook.page.evaluate(
        "() => { AbortSignal.timeout = AbortSignal.timeout.bind(AbortSignal, 0); }"
    )
    notebook.command("notebook:insert-cell-below")
    notebook.command("notebook:replace-selection", text="nbo.explore(nbo.datasets.load_penguins())")
    notebook.run_all()
    screen = ExplorerPage(notebook.page)
    screen.slide("Clusters, k", "ArrowLeft")
    expect(screen.summary).to_contain_text("2 clusters")
    assert json.loads(screen.download("Review (JSON)").read_text())["decisions"] == []


def test_a_redraw_behind_the_file_dialog_does_not_lose_the_file(run_notebook, tmp_path):
    damaged_penguins().head(100).to_csv(tmp_path / "few.csv", index=False)
    notebook = run_notebook(
        IMPORTS, "explorer = nbo.explore(nbo.datasets.load_penguins())\nexplorer"
    )
    screen = ExplorerPage(notebook.page)
    screen.root.locator("summary", has_text="Open").click()
    with notebook.page.expect_file_chooser() as dialog:
        screen.root.get_by_text("Another table…").click()
    notebook.execute("explorer.method = 'threshold'")
    expect(screen.button("Threshold")).to_have_attribute("aria-pressed", "true")
    dialog.value.set_files(tmp_path / "few.csv")
    expect(screen.summary).to_contain_text("in 99 rows")


def test_a_log_axis_keeps_true_labels_through_a_zoom(run_notebook):
    notebook = run_notebook(
        IMPORTS,
        "skewed = np.random.default_rng(0).lognormal(5, 2, (200, 2))",
        "explorer = nbo.explore(skewed)\nexplorer",
    )
    screen = ExplorerPage(notebook.page)
    expect(screen.plot.locator(".axislabel", has_text="log scale")).to_have_count(2)
    notebook.execute("axes = explorer._screen.views['stage'].plot.chart.axes.values()")
    for change in ("window = (1, 9, 1, 9)", "window = (3, 6, 3, 6)", "window = None"):
        notebook.execute(f"explorer.{change}")
        due = notebook.evaluate("[t for axis in axes for t in axis.tick_labels.values()]")
        notebook.page.wait_for_timeout(400)
        expect(screen.plot.locator(".tick text")).to_have_text(due)
