"""The fitness of a threshold, which the exact and the genetic search both minimise."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ..._numeric.arrays import Floats, Ints
from ..._numeric.spanning import SpanningTree

# Whole numbers up to this many bits are exact in floating point.
_MAX_BITS = 52


class Objective(ABC):
    """A fitness for any threshold, and the thresholds that a chromosome of `n_bits` can name.

    `levels` are the sorted thresholds at which rows stop being outliers.
    """

    n_bits: int
    formula: str

    def __init__(self, levels: Floats, distance_weight: float, outlier_weight: float) -> None:
        self.levels = levels
        self.distance_weight = distance_weight
        self.outlier_weight = outlier_weight

    def n_outliers(self, thresholds: Floats) -> Ints:
        """Return how many rows each threshold flags."""
        return len(self.levels) - self.levels.searchsorted(thresholds, side="right")

    @cached_property
    def optimum(self) -> float:
        """The result of the exact search: the fittest threshold that a chromosome can name."""
        candidates = self.thresholds(self._candidate_codes())
        return float(candidates[self(candidates).argmin()])

    @abstractmethod
    def __call__(self, thresholds: Floats) -> Floats:
        """Return the fitness of each threshold. Lower is better."""

    @abstractmethod
    def thresholds(self, codes: Ints) -> Floats:
        """Return the threshold that each number from 0 to 2 ** `n_bits` - 1 stands for."""

    @abstractmethod
    def _candidate_codes(self) -> Ints:
        """Return, in ascending order, codes among which the fittest is sure to be."""


class PaperObjective(Objective):
    """The published fitness, over whole multiples of a resolution."""

    formula = "a T / Dmax + b outliers / n"

    def __init__(
        self,
        tree: SpanningTree,
        levels: Floats,
        distance_weight: float,
        outlier_weight: float,
        resolution: float | str,
    ) -> None:
        super().__init__(levels, distance_weight, outlier_weight)
        self.diameter = tree.diameter or 1.0
        wanted = _fine_enough(tree.links.lengths) if resolution == "auto" else float(resolution)
        self.resolution = max(wanted, self.diameter / 2 ** (_MAX_BITS - 1))
        self.n_bits = max(math.ceil(self.diameter / self.resolution).bit_length(), 2)

    def __call__(self, thresholds: Floats) -> Floats:
        share = self.n_outliers(thresholds) / len(self.levels)
        return self.distance_weight * thresholds / self.diameter + self.outlier_weight * share

    def thresholds(self, codes: Ints) -> Floats:
        return codes * self.resolution

    def _candidate_codes(self) -> Ints:
        # The fitness rises with T except where a row gains its link, so it is least right there.
        below = np.floor(self.levels / self.resolution).astype(np.int64)
        codes = below + (self.thresholds(below) < self.levels)
        return np.concatenate([[0], np.minimum(codes, 2**self.n_bits - 1)])


def _fine_enough(lengths: Floats) -> float:
    """Return 1, as in the paper, unless whole numbers are too coarse to tell the links apart."""
    positive = lengths[lengths > 0]
    typical = float(np.median(positive)) if len(positive) else math.inf
    return 1.0 if typical >= 2 else 10.0 ** math.floor(math.log10(typical / 10))


class GapObjective(Objective):
    formula = "a ln T + b outliers / n"
    n_bits = 12

    def __init__(
        self, tree: SpanningTree, levels: Floats, distance_weight: float, outlier_weight: float
    ) -> None:
        super().__init__(levels, distance_weight, outlier_weight)
        positive = levels[levels > 0] if levels[-1] > 0 else np.ones(1)
        self._low, self._high = np.median(positive) * 1.001, positive[-1] * 1.5

    def __call__(self, thresholds: Floats) -> Floats:
        share = self.n_outliers(thresholds) / len(self.levels)
        return self.distance_weight * np.log(thresholds) + self.outlier_weight * 20 * share

    def thresholds(self, codes: Ints) -> Floats:
        return self._low * (self._high / self._low) ** (codes / (2**self.n_bits - 1))

    def _candidate_codes(self) -> Ints:
        return np.arange(2**self.n_bits)
