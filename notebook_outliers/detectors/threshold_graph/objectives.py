"""The fitness of a threshold, which the exact and the genetic search both minimise."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ..._numeric.arrays import Floats, Ints
from ..._numeric.spanning import SpanningTree
from .linked_rows import LinkedRows

# Whole numbers up to this many bits are exact in floating point.
_MAX_BITS = 52


class Objective(ABC):
    """A fitness for any threshold, and the thresholds that a chromosome of `n_bits` can name.

    `heights` are the sorted thresholds at which rows stop being outliers.
    """

    n_bits: int

    def __init__(self, heights: Floats, distance_weight: float, outlier_weight: float) -> None:
        self.heights = heights
        self.distance_weight = distance_weight
        self.outlier_weight = outlier_weight

    def n_outliers(self, thresholds: Floats) -> Ints:
        """Return how many rows each threshold flags."""
        return len(self.heights) - self.heights.searchsorted(thresholds, side="right")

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
    """The published fitness, a T / Dmax + b outliers / n, over whole multiples of a resolution."""

    def __init__(
        self,
        tree: SpanningTree,
        heights: Floats,
        distance_weight: float,
        outlier_weight: float,
        resolution: float | str,
    ) -> None:
        super().__init__(heights, distance_weight, outlier_weight)
        self.diameter = tree.diameter or 1.0
        wanted = _fine_enough(tree.links.lengths) if resolution == "auto" else float(resolution)
        self.resolution = max(wanted, self.diameter / 2 ** (_MAX_BITS - 1))
        self.n_bits = max(math.ceil(self.diameter / self.resolution).bit_length(), 2)

    def __call__(self, thresholds: Floats) -> Floats:
        share = self.n_outliers(thresholds) / len(self.heights)
        return self.distance_weight * thresholds / self.diameter + self.outlier_weight * share

    def thresholds(self, codes: Ints) -> Floats:
        return codes * self.resolution

    def _candidate_codes(self) -> Ints:
        # The fitness rises with T except where a row gains its link, so it is least right there.
        below = np.floor(self.heights / self.resolution).astype(np.int64)
        codes = below + (self.thresholds(below) < self.heights)
        return np.concatenate([[0], np.minimum(codes, 2**self.n_bits - 1)])


def _fine_enough(lengths: Floats) -> float:
    """Return 1, as in the paper, unless whole numbers are too coarse to tell the links apart."""
    positive = lengths[lengths > 0]
    typical = float(np.median(positive)) if len(positive) else math.inf
    return 1.0 if typical >= 2 else 10.0 ** math.floor(math.log10(typical / 10))


class GapObjective(Objective):
    """A fitness that puts T at the near side of the gap between ordinary rows and the rest.

    The tree's links show how quickly ordinary rows thin out, and so what share of them a threshold
    would flag. A row is *clear* if it is still flagged at a somewhat larger threshold, and
    *borderline* otherwise. Keeping clear rows and large clusters apart lowers the fitness. Flagging
    ordinary and borderline rows raises it, as does a split that a slightly larger T would undo.
    """

    n_bits = 12

    # These were fitted together on generated tables; tests/benchmarks/accuracy_threshold.py checks
    # them on others. The first three are in multiples of the spread of the log link lengths.
    _TAIL_START = 0.55
    _TAIL_DECAY = 0.3
    _BORDERLINE_WIDTH = 0.78
    _BORDERLINE_ROW_COST = 5.0
    _BORDERLINE_SPLIT_COST = 0.85
    _SPLIT_GAIN = 3.7
    # In rows. It only keeps T from drifting up through an empty gap.
    _DRIFT_COST = 0.2

    def __init__(
        self,
        rows: LinkedRows,
        heights: Floats,
        distance_weight: float,
        outlier_weight: float,
        min_cluster_size: int,
    ) -> None:
        super().__init__(heights, distance_weight, outlier_weight)
        self._n_distinct, typical, spread = rows.link_sizes
        merges = rows.tree.merges(min_cluster_size)
        if not merges.lengths.any() and 0 < np.count_nonzero(heights) < min_cluster_size:
            # All but a few rows are one and the same, so no link is an ordinary one.
            typical *= math.exp(-5 * spread)
        # No threshold that is searched flags more than half of the rows.
        self._start = max(
            typical * math.exp(self._TAIL_START * spread), heights[len(heights) // 2] * 1.001
        )
        self._decay = self._TAIL_DECAY * spread
        self._borderline = math.exp(self._BORDERLINE_WIDTH * spread)
        self._n_decays = math.log(self._n_distinct / self._DRIFT_COST) + 3

        self._splits = merges.lengths
        smaller_sides = np.minimum(merges.middles - merges.starts, merges.stops - merges.middles)
        self._rows_split_off = np.append(np.cumsum(smaller_sides[::-1])[::-1], 0)

    def __call__(self, thresholds: Floats) -> Floats:
        n_rows, wider = len(self.heights), thresholds * self._borderline
        # Far below the thresholds that are searched, the value only has to stay finite.
        lowest = self._start * math.exp(-30 * self._decay)
        decays = np.log(np.maximum(thresholds, lowest) / self._start) / self._decay
        ordinary = self._n_distinct * np.exp(-decays)
        clear = self.n_outliers(wider)
        borderline = self.n_outliers(thresholds) - clear
        first_split = self._splits.searchsorted(thresholds, side="right")
        borderline_splits = self._splits.searchsorted(wider, side="right") - first_split

        kept_apart = clear + self._SPLIT_GAIN * self._rows_split_off[first_split]
        doubtful = ordinary + self._BORDERLINE_ROW_COST * borderline
        too_far = (self._DRIFT_COST * decays - kept_apart) / n_rows
        too_near = doubtful / n_rows + self._BORDERLINE_SPLIT_COST * borderline_splits
        return self.distance_weight * too_far + self.outlier_weight * too_near

    def thresholds(self, codes: Ints) -> Floats:
        return self._thresholds[codes]

    @cached_property
    def _thresholds(self) -> Floats:
        return self._start * np.exp(np.linspace(0, self._n_decays, 2**self.n_bits) * self._decay)

    def _candidate_codes(self) -> Ints:
        return np.arange(2**self.n_bits)
