"""The controls, panels and marks of ThresholdGraph."""

from .method import ThresholdMethod
from .settings import ThresholdSettings

__all__ = ["ThresholdMethod", "ThresholdSettings"]
