"""The review of the table on show: deciding, checking again, and keeping it all safe."""

from .bar import ReviewBar
from .checking import Rechecker
from .groups import VerdictKeeper
from .in_browser import BrowserKeeper
from .keeper import ReviewKeeper
from .status import ReviewStatus

__all__ = [
    "BrowserKeeper",
    "Rechecker",
    "ReviewBar",
    "ReviewKeeper",
    "ReviewStatus",
    "VerdictKeeper",
]
