"""The controls, panels and marks of ThresholdGraph."""

from .method import ThresholdMethod, ThresholdSettings

__all__ = ["ThresholdMethod", "ThresholdSettings"]
