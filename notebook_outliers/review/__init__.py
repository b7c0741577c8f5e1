"""A person's decisions on a table, and the file that keeps them."""

from .editing import has_suggestion
from .entries import DECISIONS
from .holdings import Matched, UnrelatedTable
from .reopening import as_reviewed, for_its_sheet, saved_settings
from .review import Review
from .settings import usable

__all__ = [
    "DECISIONS",
    "Matched",
    "Review",
    "UnrelatedTable",
    "as_reviewed",
    "for_its_sheet",
    "has_suggestion",
    "saved_settings",
    "usable",
]
