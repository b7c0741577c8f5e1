"""The evidence against rows and cells as plain data, and its wording."""

from .finding import GAP, Evidence, Finding, OddCells
from .scale import log_odds_of, score_of

__all__ = ["GAP", "Evidence", "Finding", "OddCells", "log_odds_of", "score_of"]
