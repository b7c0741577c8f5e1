"""Verdicts, reasons, review decisions and exports."""

from .comparison import Comparison, compare
from .exports import EXPORTS
from .report import Explanation, Report, build_report, detect
from .review import DECISIONS, Review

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
