"""Work through a list by keyboard: step to a line, decide on it, and go on to the next."""

from ...review import has_suggestion
from ..state import ExplorerState
from .listings import FindingListing, Listing
from .state import choose

DECIDING_KEYS = {"k": "keep", "r": "reject", "u": "unsure"}
REVIEW_KEYS = (*DECIDING_KEYS, "a", "z", "y", "n", "p")
REVIEW_HELP = [
    ("N, P", "Next or previous finding"),
    ("K, R, U", "Keep, reject or unsure, and go on"),
    ("A", "Accept the suggestion, and go on"),
    ("Z, Y", "Undo, redo"),
]


def go_to(state: ExplorerState, listing: Listing, rank: int) -> None:
    """Select a line of a list, or the nearest that there is."""
    rank = max(min(rank, len(listing) - 1), 0)
    if isinstance(listing, FindingListing):
        for finding in listing[rank : rank + 1]:
            choose(state, finding.positions, finding)
    elif len(listing):
        choose(state, listing[rank : rank + 1])


def step(state: ExplorerState, listing: Listing, lines: int) -> None:
    """Move the selection along a list. One that is not in the list goes to its first line."""
    rank = listing.rank_of(state.selected, state.finding)
    go_to(state, listing, 0 if rank is None else rank + lines)


def decide(state: ExplorerState, key: str) -> bool:
    """Do what one of `REVIEW_KEYS` does to the review, and return whether it was a decision."""
    review, finding = state.review, state.finding
    if key in DECIDING_KEYS:
        review.mark(DECIDING_KEYS[key], positions=state.selected)
        return bool(len(state.selected)) or finding is not None
    if key == "a" and finding and has_suggestion(finding):
        review.accept(finding)
        return True
    if key == "z":
        review.undo()
    elif key == "y":
        review.redo()
    return False
