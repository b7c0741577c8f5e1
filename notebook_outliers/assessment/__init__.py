"""From a table and a detector to verdicts and findings, as plain data."""

from .assessment import Assessment, Explanation
from .options import Options

__all__ = ["Assessment", "Explanation", "Options"]
