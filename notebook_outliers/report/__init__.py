"""Verdicts, reasons, review decisions and exports."""

from ..export.frames import EXPORTS
from ..review.review import DECISIONS, Review
from .comparison import Comparison, compare
from .report import Explanation, Report, build_report, detect

__all__ = [
    "DECISIONS",
    "EXPORTS",
    "Comparison",
    "Explanation",
    "Report",
    "Review",
    "build_report",
    "compare",
    "detect",
]
