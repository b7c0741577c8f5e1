"""A person's decisions on a table, and the file that keeps them."""

from .editing import has_suggestion
from .entries import DECISIONS
from .holdings import Matched, UnrelatedTable
from .review import Review

__all__ = ["DECISIONS", "Matched", "Review", "UnrelatedTable", "has_suggestion"]
