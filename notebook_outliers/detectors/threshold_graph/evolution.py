"""The genetic search for a threshold, a generation at a time."""

from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ..._numeric import genetic
from ..._numeric.arrays import Floats, Ints
from ..._numeric.progress import checkpoint
from ...messages.parameters import check_choice, check_number
from .objectives import Objective

# The history keeps three numbers per individual, so this holds it to 240 MB.
_MAX_INDIVIDUALS = 10_000_000


class GeneticSearch(BaseEstimator):
    """Settings of the binary genetic algorithm, for `ThresholdGraph(search=...)`.

    Parameters
    ----------
    population_size : int, default 50
        Individuals in each generation.
    generations : int, default 500
        Stop after this many generations, not counting the random first population.
    selection : {"tournament", "roulette"}, default "tournament"
        How parents are picked.
    tournament_size : int, default 3
        Individuals that compete to be one parent.
    crossover_rate : float, default 0.9
        The share of pairs of parents that swap their bits after a random point.
    mutation_rate : float or "auto", default "auto"
        The chance that a bit flips. "auto" flips one bit per chromosome on average.
    elites : int, default 1
        The fittest individuals, which pass unchanged to the next generation.
    coding : {"gray", "binary"}, default "gray"
        How bits are read as a number. In plain binary, 16383 and 16384 share no bit, and a
        population can stay on the wrong side of such a cliff.
    stall_limit : int or None, default 100
        Stop after this many generations without a better threshold.
    stop_at_optimum : bool, default False
        Stop on reaching the answer of the exact search.
    """

    def __init__(
        self,
        population_size: int = 50,
        *,
        generations: int = 500,
        selection: str = "tournament",
        tournament_size: int = 3,
        crossover_rate: float = 0.9,
        mutation_rate: float | str = "auto",
        elites: int = 1,
        coding: str = "gray",
        stall_limit: int | None = 100,
        stop_at_optimum: bool = False,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.selection = selection
        self.tournament_size = tournament_size
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.elites = elites
        self.coding = coding
        self.stall_limit = stall_limit
        self.stop_at_optimum = stop_at_optimum

    def check(self) -> None:
        """Raise `ValueError` for a setting that cannot be used."""
        size = self.population_size
        check_number("population_size", size, 2, 10_000, whole=True)
        most = min(100_000, _MAX_INDIVIDUALS // size)
        check_number("generations", self.generations, 0, most, whole=True)
        check_choice("selection", self.selection, "tournament", "roulette")
        check_number("tournament_size", self.tournament_size, 1, 100, whole=True)
        check_number("crossover_rate", self.crossover_rate, 0, 1)
        check_number("mutation_rate", self.mutation_rate, 0, 1, also=("auto",))
        check_number("elites", self.elites, 0, size - 1, whole=True)
        check_choice("coding", self.coding, "gray", "binary")
        check_number("stall_limit", self.stall_limit, 1, whole=True, also=(None,))
        check_choice("stop_at_optimum", self.stop_at_optimum, True, False)


class Generation(NamedTuple):
    """One population, fittest first, and the best threshold found up to then."""

    chromosomes: Ints
    thresholds: Floats
    fitness: Floats
    best_threshold: float
    best_fitness: float
    found_in: int


class Evolution:
    """A seeded run of a `GeneticSearch` on an `Objective`, starting from random chromosomes.

    Attributes
    ----------
    history : list of Generation
        Every generation so far. The random first population is number 0.
    """

    def __init__(self, objective: Objective, search: GeneticSearch, random_state: Any = 0) -> None:
        search.check()
        self.objective = objective
        self.search = clone(search)
        if isinstance(random_state, np.random.RandomState):
            random_state = random_state.randint(2**31)
        self._rng = np.random.default_rng(random_state)
        self.history: list[Generation] = []
        self._evaluate(self._rng.integers(2**objective.n_bits, size=search.population_size))

    @property
    def stop_reason(self) -> str | None:
        """Why the run has ended: "optimum", "generations" or "stall". None while it can go on."""
        search, latest, number = self.search, self.history[-1], len(self.history) - 1
        if search.stop_at_optimum and latest.best_threshold == self.objective.optimum:
            return "optimum"
        if number >= search.generations:
            return "generations"
        if search.stall_limit is not None and number - latest.found_in >= search.stall_limit:
            return "stall"
        return None

    def step(self) -> bool:
        """Breed one generation, unless the run has ended. Return whether it did."""
        if self.stop_reason:
            return False
        search, n_bits, current = self.search, self.objective.n_bits, self.history[-1]
        n_children = search.population_size - search.elites
        parents = current.chromosomes[self._select(current.fitness, n_children + n_children % 2)]
        children = genetic.cross_over(
            parents.reshape(2, -1), n_bits, search.crossover_rate, self._rng
        )
        rate = 1 / n_bits if search.mutation_rate == "auto" else float(search.mutation_rate)
        children = genetic.mutate(children[:n_children], n_bits, rate, self._rng)
        self._evaluate(np.concatenate([current.chromosomes[: search.elites], children]))
        return True

    def run(self) -> Self:
        """Breed until a stopping rule holds."""
        while self.step():
            if len(self.history) % 100 == 0:
                checkpoint("Evolving thresholds", len(self.history) / (self.search.generations + 1))
        return self

    def _select(self, fitness: Floats, count: int) -> Ints:
        if self.search.selection == "roulette":
            return genetic.select_by_roulette(fitness, count, self._rng)
        return genetic.select_by_tournament(fitness, count, self.search.tournament_size, self._rng)

    def _evaluate(self, chromosomes: Ints) -> None:
        codes = genetic.from_gray(chromosomes) if self.search.coding == "gray" else chromosomes
        thresholds = self.objective.thresholds(codes)
        fitness = self.objective(thresholds)
        # Of equally fit thresholds the smallest wins, here and in the exact search.
        order = np.lexsort((thresholds, fitness))
        best = (float(fitness[order[0]]), float(thresholds[order[0]]), len(self.history))
        if self.history:
            last = self.history[-1]
            best = min(best, (last.best_fitness, last.best_threshold, last.found_in))
        self.history.append(
            Generation(
                chromosomes[order], thresholds[order], fitness[order], best[1], best[0], best[2]
            )
        )
