"""The controls, panels and ellipses of ClusterMahalanobis."""

from .method import ClusterMethod, ClusterSettings

__all__ = ["ClusterMethod", "ClusterSettings"]
