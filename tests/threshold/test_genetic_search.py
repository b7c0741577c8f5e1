import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from notebook_outliers import GeneticSearch, ThresholdGraph
from notebook_outliers._numeric import genetic
from notebook_outliers.datasets.shapes import make_shapes
from notebook_outliers.detectors.threshold_graph import Evolution

TABLE_5 = [
    ("perfume", 16072, [16, 3], "solidmusk"),
    ("animals", 26, [17, 15, 4, 3], "elephant"),
]


@pytest.fixture(scope="module")
def moons():
    return make_shapes("moons", 300, 0.05)[["x1", "x2"]].to_numpy()


@pytest.fixture(scope="module")
def objective(moons):
    return ThresholdGraph.paper(search="exact").fit(moons * 1000).objective_


@pytest.mark.parametrize("search", ["exact", "genetic", GeneticSearch(stall_limit=None)])
@pytest.mark.parametrize("name, threshold, sizes, outlier", TABLE_5)
def test_table_5_is_reproduced(paper_data, search, name, threshold, sizes, outlier):
    table = pd.read_csv(paper_data / f"{name}.csv", index_col=0)
    detector = ThresholdGraph.paper(search=search).fit(table)
    assert detector.threshold_ == threshold
    assert np.bincount(detector.cluster_labels_ + 1)[1:].tolist() == sizes
    assert table.index[detector.is_outlier_].tolist() == [outlier]


def seeds_that_reach_the_optimum(paper_data, name, **settings):
    table = pd.read_csv(paper_data / f"{name}.csv", index_col=0)
    objective = ThresholdGraph.paper(search="exact").fit(table).objective_
    search = GeneticSearch(stall_limit=None, stop_at_optimum=True, **settings)
    return sum(Evolution(objective, search, s).run().stop_reason == "optimum" for s in range(100))


@pytest.mark.parametrize("name", ["perfume", "animals"])
def test_the_genetic_search_reproduces_table_5_from_95_of_100_seeds(paper_data, name):
    assert seeds_that_reach_the_optimum(paper_data, name) >= 95


def test_plain_binary_coding_sticks_at_a_cliff_on_the_perfumes(paper_data):
    assert seeds_that_reach_the_optimum(paper_data, "perfume", coding="binary", generations=60) < 70


@pytest.mark.parametrize("a, b", [(1, 1), (0.2, 1), (1, 0.3), (0, 1), (1, 0)])
def test_the_exact_search_minimises_the_published_formula(a, b):
    X = np.random.default_rng(3).standard_t(2, size=(40, 2)).round(1) * 40
    nearest = np.sort(squareform(pdist(X)), axis=1)[:, 1]
    thresholds = np.arange(np.ceil(pdist(X).max()) + 1)
    fitness = a * thresholds / pdist(X).max() + b * (nearest > thresholds[:, None]).mean(axis=1)
    detector = ThresholdGraph.paper(search="exact", distance_weight=a, outlier_weight=b).fit(X)
    assert detector.threshold_ == thresholds[fitness.argmin()]
    np.testing.assert_allclose(detector.objective_(thresholds), fitness)


def test_the_paper_preset_refines_its_resolution_for_small_units(moons):
    small = ThresholdGraph.paper(search="exact").fit(moons / 1e6)
    large = ThresholdGraph.paper(search="exact").fit(moons * 1e6)
    assert small.threshold_ * 1e12 == pytest.approx(large.threshold_, rel=0.05)


@pytest.mark.parametrize("selection", ["tournament", "roulette"])
def test_both_searches_agree_on_the_default_fitness(moons, selection):
    evolved = ThresholdGraph(search=GeneticSearch(selection=selection)).fit(moons)
    assert evolved.threshold_ == ThresholdGraph().fit(moons).threshold_


def test_stepping_by_hand_gives_the_history_of_a_fit_with_that_seed(moons):
    search = GeneticSearch(7, generations=20)
    fitted = ThresholdGraph(search=search, random_state=5).fit(moons)
    stepped = Evolution(fitted.objective_, search, 5)
    assert [stepped.step() for _ in range(22)] == [True] * 20 + [False] * 2
    populations = [generation.chromosomes for generation in stepped.history]
    np.testing.assert_array_equal(populations, [g.chromosomes for g in fitted.evolution_.history])
    other_seed = Evolution(fitted.objective_, search, 6)
    assert not np.array_equal(other_seed.history[0].chromosomes, populations[0])


def test_each_stopping_rule_ends_the_run(objective):
    limited = Evolution(objective, GeneticSearch(generations=4)).run()
    assert (limited.stop_reason, len(limited.history)) == ("generations", 5)
    stalled = Evolution(objective, GeneticSearch(stall_limit=9)).run()
    assert (stalled.stop_reason, len(stalled.history)) == (
        "stall",
        stalled.history[-1].found_in + 10,
    )
    reached = Evolution(objective, GeneticSearch(stop_at_optimum=True)).run()
    assert reached.history[-1].best_threshold == objective.optimum
    assert (reached.stop_reason, len(reached.history)) == (
        "optimum",
        reached.history[-1].found_in + 1,
    )


@pytest.mark.parametrize("elites, never_worse", [(1, True), (0, False)])
def test_only_elitism_keeps_the_fittest_alive(objective, elites, never_worse):
    search = GeneticSearch(6, elites=elites, mutation_rate=0.5, generations=40)
    history = Evolution(objective, search).run().history
    leaders = [generation.fitness[0] for generation in history]
    assert (np.diff(leaders) <= 0).all() == never_worse
    assert history[-1].best_fitness == min(leaders)


def test_selection_alone_invents_no_chromosome(objective):
    search = GeneticSearch(crossover_rate=0, mutation_rate=0, generations=30)
    first, *_, last = Evolution(objective, search).run().history
    assert set(last.chromosomes) == {first.chromosomes[0]}


def test_gray_codes_of_neighbouring_numbers_differ_in_one_bit():
    codes = np.arange(1024)
    in_order = codes[np.argsort(genetic.from_gray(codes))]
    assert sorted(genetic.from_gray(codes)) == codes.tolist()
    assert (np.diff(genetic.as_bits(in_order, 10), axis=0).sum(axis=1) == 1).all()
    assert genetic.from_gray(np.array([1 << 51]))[0] == (1 << 52) - 1


def test_crossover_swaps_the_bits_after_one_point():
    parents = np.array([[0] * 500, [255] * 500])
    first, second = genetic.cross_over(parents, 8, 1.0, np.random.default_rng(0)).reshape(2, -1)
    assert set(first) == {1, 3, 7, 15, 31, 63, 127}
    assert (first + second == 255).all()


def test_mutation_flips_each_bit_at_its_rate():
    mutated = genetic.mutate(np.zeros(20_000, dtype=int), 40, 0.1, np.random.default_rng(0))
    np.testing.assert_allclose(genetic.as_bits(mutated, 40).mean(axis=0), 0.1, atol=0.01)


def test_parents_are_picked_with_the_textbook_probabilities():
    fitness, rng = np.array([0.0, 2.0, 3.0]), np.random.default_rng(0)
    by_wheel = np.bincount(genetic.select_by_roulette(fitness, 20_000, rng), minlength=3)
    by_duel = np.bincount(genetic.select_by_tournament(fitness, 20_000, 2, rng))
    np.testing.assert_allclose(by_wheel / 20_000, [3 / 4, 1 / 4, 0], atol=0.015)
    np.testing.assert_allclose(by_duel / 20_000, [5 / 9, 3 / 9, 1 / 9], atol=0.015)
