"""What a task is, and the two kinds: write a function, or bring a widget to some state.

Checking has two halves. `collect` turns a student's answer into plain data, the *evidence*, and
`judge` looks at nothing else. So a saved answer can be judged again without the student's code.
"""

import copy
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats
from ..messages.wording import count
from ..widgets import Explorer
from ..widgets.markup import tag

Status = Literal["right", "wrong", "unanswered", "hint"]
_HEADINGS = {
    "right": ("✓ Right.", "#009e73"),
    "wrong": ("✗ Not yet.", "#e6a800"),
    "unanswered": ("Not started.", "#8a8f98"),
    "hint": ("Hint", "#3a87c8"),
}
_MAX_NUMBERS = 2000


class Mistake(Exception):
    """What is wrong with an answer, in words for the student."""


class Unanswered(Exception):
    """The student has not begun."""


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
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            return Feedback("wrong", f"This answer cannot be judged: {error}")


def plain_numbers(answer: Any) -> Any:
    """Return a number or an array of numbers as a float or nested lists."""
    if answer is None or answer is ...:
        raise Unanswered("Replace the ... with your answer, and run the cell again.")
    try:
        numbers = np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        kind = type(answer).__name__
        raise Mistake(f"Give numbers, in rows of equal length. This {kind} is not that.") from None
    if numbers.size > _MAX_NUMBERS:
        raise Mistake(f"That is {numbers.size:,} numbers, far more than the task asks for.")
    if not np.isfinite(numbers).all():
        raise Mistake("There is NaN or infinity in it. Look for a log of 0 or a division by 0.")
    return numbers.tolist()


class FunctionTask(Task):
    """The student's function is called on each of `calls`. `data` is the first of them."""

    lesson: ClassVar[str]
    calls: Sequence[tuple[Any, ...]]

    @abstractmethod
    def solve(self, *arguments: Any) -> Any:
        """Return the right result."""

    @abstractmethod
    def slips(self, *arguments: Any) -> dict[str, Any]:
        """Return what each common mistake gives, under the words that explain it."""

    def agree(self, given: Floats, wanted: Any) -> bool:
        """Whether a result is as good as another."""
        return given.shape == np.shape(wanted) and np.allclose(given, wanted, rtol=1e-6, atol=0)

    def difference(self, given: Floats, wanted: Floats) -> str:
        """Describe a wrong result that is none of the common mistakes, without the right one."""
        if given.ndim == 0:
            return f"It gives {given:.6g}, which is too {'large' if given > wanted else 'small'}."
        wrong = np.argwhere(~np.isclose(given, wanted, rtol=1e-6, atol=0))
        return f"{len(wrong)} of {given.size} values are wrong, the first at {wrong[0].tolist()}."

    def collect(self, answer: Any) -> Any:
        if not callable(answer):
            raise Mistake("Pass the function itself, with no brackets after its name.")
        return [plain_numbers(_call(answer, arguments)) for arguments in self.calls]

    def judge(self, evidence: Any) -> str:
        results = [np.asarray(result, dtype=np.float64) for result in evidence]
        for number, (given, arguments) in enumerate(zip(results, self.calls, strict=True)):
            wanted = np.asarray(self.solve(*arguments), dtype=np.float64)
            if self.agree(given, wanted):
                continue
            for words, slip in self.slips(*arguments).items():
                if self.agree(given, slip):
                    raise Mistake(words)
            elsewhere = "It works on lab.data(...), but not on other arguments. " * (number > 0)
            if given.shape != wanted.shape:
                raise Mistake(f"{elsewhere}It should return {_shape(wanted)}, not {_shape(given)}.")
            raise Mistake(elsewhere + self.difference(given, wanted))
        return self.lesson


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(*copy.deepcopy(arguments))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = f" at `{frames[1].line}`" if frames[1:] and frames[1].line else ""
        raise Mistake(f"Your function raised {type(error).__name__}{line}: {error}") from None


def _shape(values: Floats) -> str:
    if values.ndim == 0:
        return "one number"
    return count(len(values), "value") if values.ndim == 1 else f"an array of shape {values.shape}"


class WidgetTask(Task):
    """The evidence is the state of the widget, and `opening` is the state that it starts in."""

    opening: Any

    @abstractmethod
    def widget(self, state: Any) -> Any:
        """Return the widget in a given state."""

    @abstractmethod
    def state_of(self, widget: Any) -> Any:
        """Return the state of the student's widget."""

    def collect(self, answer: Any) -> Any:
        if (state := self.state_of(answer)) == self.opening:
            raise Unanswered("Work in the widget above, then run this cell again.")
        return state

    def own_report(self, explorer: Any, method: str | None = None) -> Any:
        """Return the report of an explorer, once it is known to show this task's table."""
        table: pd.DataFrame = self.data
        if not isinstance(explorer, Explorer) or not table.equals(explorer.table.frame):
            raise Mistake(f"Pass the explorer that lab.widget({self.name!r}) gave you.")
        if method and explorer.method != method:
            raise Mistake(f"Switch the explorer back to {method.title()}, at its top right.")
        if method and len(explorer.columns) != table.shape[1]:
            raise Mistake("Tick every column again under Columns.")
        return explorer.report


def bounded(settings: dict[str, Any], **most: int) -> dict[str, Any]:
    """Refuse settings that would make a check, or the marking of a class, take long."""
    for name, limit in most.items():
        if settings[name] != "auto" and settings[name] > limit:
            raise Mistake(f"Keep {name} at {limit} or less.")
    return settings
