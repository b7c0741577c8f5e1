"""Find the odd rows of a table, with a reason for each and a live plot to question it."""

from importlib import import_module
from typing import Any

# Names load on first use, so that a script which only detects never imports the widgets.
_HOMES = {
    "ClusterMahalanobis": "detectors.mahalanobis.detector",
    "Consensus": "detectors.consensus",
    "GeneticSearch": "detectors.threshold_graph",
    "ThresholdGraph": "detectors.threshold_graph",
    "read_table": "reading",
    "Report": "report",
    "Review": "review",
    "compare": "report",
    "detect": "report",
    "explore": "widgets",
    "load_ipython_extension": "integration.magic",
    "unload_ipython_extension": "integration.magic",
}
_SUBPACKAGES = ("cluster", "course", "covariance", "datasets", "study", "widgets")

__all__ = [*_HOMES, *_SUBPACKAGES]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
