"""Each "Try it" of tutorials 5 and 6: its steps, and then the claim that follows it."""

import numpy as np
import pytest

from ..widgets.user import LiveHtml, click, control, offered, on_screen
from .student import choose, tries


def unfold(explorer, label):
    (toggle,) = (w for w in on_screen(explorer, LiveHtml) if f"{label}</button>" in w.value)
    click(toggle, "more", True)


@tries(5, "Slide Distance, T")
def test_the_moons_merge_before_the_noise_joins_them(tutorial):
    explorer, seen = tutorial.run('make_shapes("moons"'), []
    control(explorer, "Circles").value = True
    noise = (tutorial["moons"].group == "outlier").to_numpy()
    slider = control(explorer, "Distance, T")
    for notch in range(0, slider.max + 1, 4):
        slider.value = notch
        detector = explorer.report.detector
        pieces = len({*detector.cluster_labels_[~noise]} - {-1})
        seen.append((explorer.threshold, pieces, detector.is_outlier_[noise].sum()))
    assert tutorial.says("A small $T$ shatters the moons")
    assert seen[0][1] > 10
    assert tutorial.says("past 0.25 the moons merge, and only then does the noise begin to join")
    merged_at, _, still_flagged = next(one for one in seen if one[1] == 1)
    assert 0.25 < merged_at < 0.35
    assert still_flagged == 10 > seen[-1][2]


@tries(5, "on paper first")
def test_the_printed_algorithm_splits_the_shuffled_chain(tutorial):
    tutorial.run('make_shapes("moons"')
    tutorial.run("def printed_algorithm")
    assert tutorial.says("relabels the value 2, and forgets that 3 was in its group")
    labels = dict(zip([0, 2, 3, 1], tutorial["printed_algorithm"]([0, 2, 3, 1], 1), strict=True))
    assert labels[0] == labels[1] == labels[2] != labels[3]


@pytest.fixture
def search(tutorial):
    tutorial.run("load_mammals()")
    explorer = tutorial.run("explorer = nbo.explore(mammals")
    unfold(explorer, "Genetic algorithm")
    return explorer


def ends(explorer, seeds):
    found = []
    for seed in seeds:
        control(explorer, "Seed").value = seed
        found.append(round(explorer.report.detector.threshold_, 2))
    return found


@tries(6, "Press Reset")
def test_the_population_gathers_only_with_a_little_mutation(tutorial, search):
    def spread():
        return np.subtract(*np.percentile(search.evolution.history[-1].thresholds, [75, 25]))

    click(search, "command", "reset")
    at_first = spread()
    for _ in range(3):
        click(search, "command", "step")
    assert search.generation == 3
    search.run()
    assert spread() < at_first / 10
    assert "play" in offered(search, "command")

    assert tutorial.says("does far better than either")
    search.generations, hits = 100, {}
    for rate in (0, 0.5, "auto"):
        control(search, "Mutation").value = rate
        hits[rate] = ends(search, range(4)).count(40.25)
    assert hits["auto"] == 4
    assert max(hits[0], hits[0.5]) <= 1


@tries(6, "set Coding to Plain binary")
def test_the_seeds_end_where_the_text_says(tutorial, search):
    choose(search, "Coding", "Plain binary")
    assert tutorial.says("seed 1 finds the best $T$, as most seeds up to 7 happen to")
    assert tutorial.says("seeds 0 and 8 to 12 stop at 40.96")
    found = ends(search, range(13))
    assert found[1] == 40.25
    assert found[:8].count(40.25) > 4
    assert {found[0], *found[8:]} == {40.96}
