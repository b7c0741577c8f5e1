"""The explorers and the teaching widgets."""

from .explorer import ClusterExplorer, Explorer, ThresholdExplorer, explore
from .teaching import EstimatorPlayground, SimulationLab

__all__ = [
    "ClusterExplorer",
    "EstimatorPlayground",
    "Explorer",
    "SimulationLab",
    "ThresholdExplorer",
    "explore",
]
