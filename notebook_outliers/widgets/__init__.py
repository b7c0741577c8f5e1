"""The explorers and the teaching widgets."""

from .explorer import ClusterExplorer, Explorer, ThresholdExplorer, explore

__all__ = ["ClusterExplorer", "Explorer", "ThresholdExplorer", "explore"]
