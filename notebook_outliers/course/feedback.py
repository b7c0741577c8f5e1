"""What a check can say to a student."""

from typing import ClassVar, Literal, NamedTuple

from ..widgets.runtime import tag

Status = Literal["right", "wrong", "unanswered", "unchecked", "hint"]
_HEADINGS = {
    "right": ("✓ Right.", "#009e73"),
    "wrong": ("✗ Not yet.", "#e6a800"),
    "unanswered": ("Not started.", "#8a8f98"),
    "unchecked": ("Not checked.", "#8a8f98"),
    "hint": ("Hint", "#3a87c8"),
}


class Mistake(Exception):
    """What is wrong with an answer, in words for the student."""


class NoAttempt(Exception):
    """There is nothing to judge, and the words say what to do first. No attempt is counted."""

    status: ClassVar[Status] = "unchecked"


class Unanswered(NoAttempt):
    """The cell or the widget is as it was handed out."""

    status = "unanswered"


class Feedback(NamedTuple):
    """The outcome of a check, or a hint. It is true only for a right answer."""

    status: Status
    message: str

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return f"{_HEADINGS[self.status][0]} {self.message}"

    def _repr_html_(self) -> str:
        heading, colour = _HEADINGS[self.status]
        style = f"padding:6px 10px;border-left:3px solid {colour};background:{colour}22"
        return str(tag("div", tag("b", heading), " ", self.message, style=style))
