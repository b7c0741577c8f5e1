"""Widgets for the classroom."""

from .playground import EstimatorPlayground
from .simulation import SimulationLab

__all__ = ["EstimatorPlayground", "SimulationLab"]
