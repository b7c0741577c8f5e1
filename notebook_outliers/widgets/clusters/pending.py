"""What a tab shows until its own computation has ended."""

from markupsafe import Markup

from ..runtime import button, tag
from .state import ClusterState


def pending(own: ClusterState, doing: str) -> Markup:
    """Return `doing`, or for work that was stopped a button whose action is "retry"."""
    if not own.diagnosis_stopped:
        return tag("span", doing)
    return tag("span", "Stopped. ", button("Try again", "retry", tooltip="Start it again"))


def retry(own: ClusterState, _: str) -> None:
    """Ask for the stopped work again."""
    own.diagnosis_stopped = False
