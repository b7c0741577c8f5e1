"""Link rows within a distance T, and flag those that end up in no cluster."""

from .detector import ThresholdGraph
from .evolution import Evolution, Generation, GeneticSearch
from .linked_rows import LinkedRows
from .objectives import Objective

__all__ = ["Evolution", "Generation", "GeneticSearch", "LinkedRows", "Objective", "ThresholdGraph"]
