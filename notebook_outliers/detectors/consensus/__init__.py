"""One ranking from both methods."""

from .detector import Consensus

__all__ = ["Consensus"]
