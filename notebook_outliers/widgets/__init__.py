"""The explorers and the teaching widgets."""

from importlib import import_module
from typing import Any

from .explorer import ClusterExplorer, Explorer, ThresholdExplorer, explore

# These load on first use, so that `explore` never imports the study behind them.
_TEACHING = ("CellPlayground", "EstimatorPlayground", "SimulationLab")

__all__ = ["ClusterExplorer", "Explorer", "ThresholdExplorer", "explore"]
__all__ += _TEACHING


def __getattr__(name: str) -> Any:
    if name not in _TEACHING:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".teaching", __name__), name)
