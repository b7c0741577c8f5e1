"""Widgets for the classroom."""

from .cells import CellPlayground
from .playground import EstimatorPlayground
from .simulation import SimulationLab

__all__ = ["CellPlayground", "EstimatorPlayground", "SimulationLab"]
