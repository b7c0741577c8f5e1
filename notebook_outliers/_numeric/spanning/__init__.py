"""Single-linkage clusters at every distance, from one Euclidean minimum spanning tree."""

from .tree import SpanningTree

__all__ = ["SpanningTree"]
