import ipywidgets
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import notebook_outliers as nbo
from notebook_outliers.datasets.shapes import make_shapes
from notebook_outliers.widgets import ThresholdExplorer

MOONS = make_shapes("moons", 120, 0.05)[["x1", "x2"]]


@pytest.fixture
def explore():
    opened = []

    def open_one(data=MOONS, *arguments, **settings):
        opened.append(ThresholdExplorer(data, *arguments, **settings))
        return opened[-1]

    yield open_one
    for explorer in opened:
        explorer.close()


def widgets_in(widget):
    yield widget
    for child in (*getattr(widget, "children", ()), *getattr(widget, "marks", ())):
        yield from widgets_in(child)


def control(explorer, description):
    return next(w for w in widgets_in(explorer) if getattr(w, "description", "") == description)


def marks(explorer, label):
    return [w for w in widgets_in(explorer) if getattr(w, "labels", [])[:1] == [label]]


def html_with(explorer, text):
    values = ((w, getattr(w, "value", "")) for w in widgets_in(explorer))
    return next(
        w
        for w, value in values
        if isinstance(value, str) and text in value and "<style" not in value
    )


def click(explorer, action, value):
    target = html_with(explorer, f'data-action="{action}" data-value="{value}"')
    target._handle_custom_msg({"action": action, "value": value}, [])


def plain_fit(seed=0, **search):
    return nbo.ThresholdGraph(search=nbo.GeneticSearch(**search), random_state=seed).fit(MOONS)


def test_each_generation_shows_the_fit_that_stops_there(explore):
    explorer = explore(population_size=4, random_state=3)
    history = plain_fit(3, population_size=4).evolution_.history
    for generation in range(5):
        explorer.step()
        assert explorer.generation == generation
        assert explorer.report.detector.threshold_ == history[generation].best_threshold
    explorer.run(10)
    (population,) = marks(explorer, "population")
    np.testing.assert_allclose(population.x, np.unique(history[14].thresholds))
    (lines,) = marks(explorer, "mean")
    np.testing.assert_allclose(lines.y.T, [(g.fitness.mean(), g.fitness[0]) for g in history[:15]])
    assert not explorer.error


def test_play_ends_where_a_plain_fit_does_and_then_starts_afresh(explore):
    explorer = explore(stall_limit=12, speed=50, random_state=2)
    expected = plain_fit(2, stall_limit=12)
    for _ in range(2):
        click(explorer, "command", "play")
        assert (explorer.playing, explorer.generation, explorer.error) == (False, None, "")
        assert explorer.report.detector.threshold_ == expected.threshold_
        assert len(explorer.evolution.history) == len(expected.evolution_.history)
    assert html_with(explorer, "Stalled on")


def test_the_scrubber_reaches_back_over_this_run_only(explore):
    explorer = explore(population_size=4)
    explorer.run(30)
    scrubber = control(explorer, "Generation")
    scrubber.value = 2
    assert (len(explorer.evolution.history), scrubber.max) == (3, 30)
    explorer.coding = "binary"
    assert (explorer.generation, scrubber.max) == (2, 2)
    click(explorer, "command", "reset")
    assert len(explorer.evolution.history) == 1


def test_moving_t_takes_over_from_the_search_and_draws_the_links_up_to_t(explore):
    explorer = explore()
    explorer.run(3)
    control(explorer, "Distance, T").value = 40
    detector = explorer.report.detector
    assert (explorer.generation, explorer.evolution) == (None, None)
    assert detector.threshold_ == explorer.threshold
    (links,) = marks(explorer, "links")
    assert (len(links.x) + 1) // 3 == np.sum(detector.links_.lengths <= explorer.threshold)
    explorer.scale = False
    assert explorer.threshold == "auto"


def test_circles_have_radius_t_and_are_round_on_screen(explore):
    data = MOONS * [1000, 1]
    explorer = explore(data, threshold=0.3, show_circles=True)
    _, around_outliers = marks(explorer, "circles")
    rim = np.column_stack([around_outliers.x, around_outliers.y])[:36]
    space = explorer.report.detector.space_
    scaled = space.transform(rim)
    np.testing.assert_allclose(np.linalg.norm(scaled - scaled.mean(axis=0), axis=1), 0.3)
    assert explorer.y_per_x == pytest.approx(np.ptp(rim[:, 1]) / np.ptp(rim[:, 0]))
    explorer.method = "clusters"
    assert explorer.y_per_x is None


def test_the_distance_matrix_holds_every_pair_and_keeps_names_as_text(explore):
    data = pd.DataFrame({"a": [0, 30, 90, 95], "b": [0, 40, 0, 1]}, index=["<b>w", "x", "y", "z"])
    explorer = explore(data, nbo.ThresholdGraph.paper(threshold=50))
    click(explorer, "tab", "Distances")
    html = html_with(explorer, "nbo-matrix").value
    assert all(f">{distance:.2f}<" in html for distance in pdist(data))
    assert (html.count("nbo-linked"), "<b>w" in html) == (2, False)
    click(explorer, "pair", "1 3")
    assert explorer.selection == ["x", "z"]


def test_a_long_table_shows_the_distances_of_the_selection(explore):
    explorer = explore()
    click(explorer, "tab", "Distances")
    assert html_with(explorer, "Select 2 to 50 rows")
    explorer.selection = [3, 4, 5]
    assert html_with(explorer, "nbo-matrix").value.count('data-action="pair"') == 3


def test_a_detector_that_is_passed_in_keeps_its_settings(explore):
    search = nbo.GeneticSearch(12, coding="binary", selection="roulette", generations=9)
    for detector in (
        nbo.ThresholdGraph.paper(search=search),
        nbo.ThresholdGraph(contamination=0.1),
    ):
        explorer = explore(MOONS, detector)
        assert repr(explorer.report.detector) == repr(detector)
        explorer.threshold = 0.2
        assert (explorer.report.detector.threshold_, explorer.error) == (0.2, "")


def test_a_bad_setting_is_taken_back_with_its_reason(explore):
    explorer = explore()
    explorer.elites = 50
    assert explorer.elites == 1
    assert "elites must be a whole number from 0 to 49" in explorer.error


def test_switching_methods_keeps_the_selection_and_the_generation(explore):
    explorer = explore()
    explorer.selection = [5, 119]
    explorer.run(4)
    explorer.method = "clusters"
    explorer.method = "threshold"
    assert (explorer.selection, explorer.generation) == ([5, 119], 4)


def test_every_folded_control_sets_its_trait_and_closing_frees_them_all():
    before = set(ipywidgets.widgets.widget._instances)
    explorer = ThresholdExplorer(MOONS, search="genetic", generations=10)
    for _ in range(2):
        click(explorer, "more", "True")
    moves = {
        "Fitness": ("objective", "paper"),
        "Weight of T, a": ("distance_weight", 0.5),
        "Weight of outliers, b": ("outlier_weight", 2),
        "Smallest cluster": ("min_cluster_size", 3),
        "Scale the columns": ("scale", False),
        "Population": ("search__population_size", 10),
        "Coding": ("search__coding", "binary"),
        "Selection": ("search__selection", "roulette"),
        "Tournament size": ("search__tournament_size", 2),
        "Crossover": ("search__crossover_rate", 0.5),
        "Mutation": ("search__mutation_rate", 0.2),
        "Elites": ("search__elites", 0),
        "Generation limit": ("search__generations", 20),
        "Stall limit (0: none)": ("search__stall_limit", 7),
        "Stop at the optimum": ("search__stop_at_optimum", True),
        "Seed": ("random_state", 9),
    }
    for description, (parameter, value) in moves.items():
        control(explorer, description).value = value
        assert explorer.report.detector.get_params()[parameter] == value
    control(explorer, "Stall limit (0: none)").value = 0
    assert explorer.stall_limit is None
    explorer.close()
    assert set(ipywidgets.widgets.widget._instances) <= before


@pytest.mark.parametrize("objective", ["gap", "paper"])
@pytest.mark.parametrize(
    "data", [[[0.0, 0], [1, 2]], [[1.0, 1]] * 20 + [[2, 3]], [[v] for v in (0, 1.5, 2, 3, 1e40)]]
)
def test_tiny_and_degenerate_tables_can_be_played_and_cut_at_zero(explore, data, objective):
    explorer = explore(np.array(data), objective=objective, show_circles=True)
    for change in (explorer.step, explorer.run, lambda: setattr(explorer, "threshold", 0)):
        change()
        assert not explorer.error
    assert explorer.report.detector.threshold_ == 0


def test_the_scrubber_shows_only_generations_that_ran_and_outlasts_a_switch(explore):
    explorer = explore(stall_limit=12)
    explorer.generation = 400
    last = len(plain_fit(stall_limit=12).evolution_.history) - 1
    scrubber = control(explorer, "Generation")
    assert (scrubber.value, scrubber.max, explorer.generation) == (last, last, None)
    scrubber.value = 3
    explorer.method = "clusters"
    explorer.method = "threshold"
    scrubber = control(explorer, "Generation")
    assert (scrubber.value, scrubber.max) == (3, last)
