"""Exercises that check themselves, and a table of results for the lecturer."""

from .feedback import Feedback
from .lab import Lab
from .marking import results

__all__ = ["Feedback", "Lab", "results"]
