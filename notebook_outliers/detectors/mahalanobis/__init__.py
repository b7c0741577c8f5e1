"""The method of Santos-Pereira and Pires: `ClusterMahalanobis`, and its steps."""

from .detector import MAX_COLUMNS, ClusterMahalanobis
from .rounds import smallest_cluster

__all__ = ["MAX_COLUMNS", "ClusterMahalanobis", "smallest_cluster"]
