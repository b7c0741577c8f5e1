"""What every task has: data for one student, hints, and a check.

Checking has two halves. `collect` turns a student's answer into plain data, the *evidence*, and
`judge` looks at nothing else. So a saved answer can be judged again without the student's code.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from traitlets import TraitError

from .feedback import Feedback, Mistake, Unanswered

REPLACE_THE_DOTS = "Replace the ... with your answer, and run the cell again."
# What evidence or work of the wrong shape can raise.
DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, TraitError)
_MAX_NUMBERS = 2000
_NOT_NUMBERS: dict[type, str] = {
    type(None): "There is None where a number belongs.",
    str: "Give numbers, not text.",
}


class Task(ABC):
    """One student's version of an exercise. `hints` go from a nudge to nearly the answer."""

    name: ClassVar[str]
    hints: ClassVar[tuple[str, str, str]]
    data: Any

    @abstractmethod
    def __init__(self, rng: np.random.Generator) -> None:
        """Draw this student's `data`."""

    def collect(self, answer: Any) -> Any:
        """Return the evidence in an answer, as JSON can hold it."""
        if answer is None:
            raise Mistake("Your answer is None, which is what .sort(), shuffle() and print() give.")
        return plain_numbers(answer)

    @abstractmethod
    def judge(self, evidence: Any) -> str:
        """Return what a right answer shows, or raise `Mistake`."""

    def assess(self, evidence: Any) -> Feedback:
        """Judge evidence, which may come from a file that anyone has edited."""
        try:
            with np.errstate(all="ignore"):
                return Feedback("right", self.judge(evidence))
        except Mistake as mistake:
            return Feedback("wrong", str(mistake))
        except DAMAGE as error:
            return Feedback("wrong", f"This answer cannot be judged: {error}")


def plain_numbers(answer: Any, not_numbers: dict[type, str] | None = None) -> Any:
    """Return a number or an array of numbers as a float or nested lists.

    `not_numbers` has a task's own advice for an answer that holds values of some other type.
    """
    if answer is ...:
        raise Unanswered(REPLACE_THE_DOTS)
    advice = _NOT_NUMBERS | (not_numbers or {})
    try:
        # NumPy would read None as NaN, and "101" as a hundred and one.
        for value in np.asarray(answer, dtype=object).flat:
            if type(value) in advice:
                raise Mistake(advice[type(value)])
        numbers = np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        kind = type(answer).__name__
        raise Mistake(f"Give numbers, in rows of equal length. This {kind} is not that.") from None
    if numbers.size > _MAX_NUMBERS:
        raise Mistake(f"That is {numbers.size:,} numbers, far more than the task asks for.")
    if not np.isfinite(numbers).all():
        raise Mistake("There is NaN or infinity in it. Look for a log of 0 or a division by 0.")
    return numbers.tolist()
