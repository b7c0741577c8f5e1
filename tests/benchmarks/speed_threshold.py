"""ThresholdGraph beside scikit-learn's density and linkage clusterers, PyGAD and quitefastmst."""

import importlib.util
import itertools

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering

from notebook_outliers import GeneticSearch, ThresholdGraph
from notebook_outliers.datasets.shapes import make_shapes
from notebook_outliers.detectors.shared_work import SharedWork
from notebook_outliers.detectors.threshold_graph import Evolution

from .families import clustered_with_strays
from .timing import Comparison, seconds


def clustered(n_rows, n_columns):
    return clustered_with_strays(n_rows, n_columns, seed=11)[0]


def moons(n_rows):
    return make_shapes("moons", n_rows, 0.01, random_state=11)[["x1", "x2"]].to_numpy()


def first_fit(name, X, target):
    detector = ThresholdGraph()
    ours = seconds(lambda: detector.fit(X))
    scaled = detector.space_.transform(X)
    peers = {
        "HDBSCAN": HDBSCAN(copy=True),
        "single-linkage AgglomerativeClustering": AgglomerativeClustering(linkage="single"),
    }
    times = {peer: seconds(lambda peer=peer: peers[peer].fit(scaled)) for peer in peers}
    faster = min(times, key=times.get)
    yield Comparison(f"First ThresholdGraph fit, {name}", faster, ours, times[faster], target)
    yield from beside_compiled_tree(name, scaled, ours)


def beside_compiled_tree(name, scaled, ours):
    # Its licence (AGPL) keeps it out of every extra, so it is timed only where it is installed.
    if importlib.util.find_spec("quitefastmst"):
        from quitefastmst import mst_euclid

        peer = seconds(lambda: mst_euclid(scaled))
        work = f"First ThresholdGraph fit, {name}"
        yield Comparison(work, "quitefastmst", ours, peer, None, "the peer builds only the tree")


def million_rows():
    X, detector = clustered(1_000_000, 2), ThresholdGraph()
    ours = seconds(lambda: detector.fit(X), repeats=1)
    yield from beside_compiled_tree("1,000,000x2", detector.space_.transform(X), ours)


def new_threshold():
    X, shared = clustered(100_000, 2), SharedWork()
    first = ThresholdGraph().fit(X, shared=shared)
    scaled = first.space_.transform(X)
    # DBSCAN slows down as T grows, so these flag 1% to 10% of the rows and stay below the default.
    thresholds = np.quantile(first.merge_heights_, [0.9, 0.95, 0.99])
    ours, theirs = itertools.cycle(thresholds), itertools.cycle(thresholds)
    return Comparison(
        "A new T, 100,000x2",
        "refitting DBSCAN",
        seconds(lambda: ThresholdGraph(next(ours)).fit(X, shared=shared), repeats=9),
        seconds(lambda: DBSCAN(next(theirs), min_samples=2).fit(scaled), repeats=3, budget=20),
        50,
    )


def generations():
    import pygad

    objective = ThresholdGraph.paper(search="exact").fit(moons(200) * 1000).objective_
    place_values = 1 << np.arange(objective.n_bits)

    def fitness(_, genes, __):
        return -float(objective(objective.thresholds(genes @ place_values)))

    def peer():
        pygad.GA(
            num_generations=500,
            sol_per_pop=50,
            num_parents_mating=25,
            num_genes=objective.n_bits,
            gene_type=int,
            gene_space=[0, 1],
            parent_selection_type="tournament",
            mutation_num_genes=1,
            fitness_func=fitness,
            random_seed=0,
            suppress_warnings=True,
        ).run()

    ours = seconds(lambda: Evolution(objective, GeneticSearch(stall_limit=None)).run())
    return Comparison("500 generations of 50", "PyGAD", ours, seconds(peer), 10, "same fitness")


def comparisons():
    yield from first_fit("20,000x2", clustered(20_000, 2), 10)
    yield from first_fit("20,000x2 moons", moons(20_000), 10)
    yield from first_fit("20,000x10", clustered(20_000, 10), 2)
    yield from million_rows()
    yield new_threshold()
    yield generations()
