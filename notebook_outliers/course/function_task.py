"""A task that is answered by writing a function."""

import copy
import dis
import traceback
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any, ClassVar

import numpy as np

from .._numeric.arrays import Floats
from ..messages.wording import count
from .feedback import Mistake, NoAttempt, Unanswered
from .tasks import REPLACE_THE_DOTS, Task, plain_numbers


class FunctionTask(Task):
    """The student's function is called on each of `calls`. `data` is the first of them.

    `builds_on` names the task whose function students are likely to call. `reminder` follows an
    error that their function raises. `not_numbers` is as for `plain_numbers`.
    """

    lesson: ClassVar[str]
    builds_on: ClassVar[str] = ""
    reminder: ClassVar[str] = ""
    not_numbers: ClassVar[dict[type, str]] = {}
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
        if _is_blank(answer):
            raise Unanswered(REPLACE_THE_DOTS)
        try:
            return [self._result(answer, arguments) for arguments in self.calls]
        except Mistake:
            self._blame_blank_helper(answer)
            raise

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

    def _result(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            result = function(*copy.deepcopy(arguments))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = f" at `{frames[1].line}`" if frames[1:] and frames[1].line else ""
            raised = f"Your function raised {type(error).__name__}{line}: {error}"
            raise Mistake(f"{raised.rstrip('.')}. {self.reminder}".strip()) from None
        if result is None:
            raise Mistake("Your function returns nothing. End it with `return` and your result.")
        if result is ...:
            raise Mistake("Your function still ends in `return ...`. Put your result there.")
        return plain_numbers(result, self.not_numbers)

    def _blame_blank_helper(self, function: Callable[..., Any]) -> None:
        """Restoring progress brings back results but no code, so an earlier cell may be blank."""
        if not isinstance(function, FunctionType):
            return
        for name in _names_in(function.__code__):
            if _is_blank(function.__globals__.get(name)):
                recall = f" lab.recall({self.builds_on!r}) prints the code that you saved."
                raise NoAttempt(
                    f"Your function calls {name}, which is still `return ...`. Fill that in, and "
                    f"run its cell.{recall if self.builds_on else ''}"
                )


def _is_blank(function: Any) -> bool:
    """Whether a function does nothing but `return ...`, as it was handed out."""
    if not isinstance(function, FunctionType):
        return False
    steps = [step for step in dis.get_instructions(function) if step.opname != "RESUME"]
    return steps[0].argval is ... and steps[-1].opname.startswith("RETURN") and len(steps) <= 2


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _shape(values: Floats) -> str:
    if values.ndim == 0:
        return "one number"
    return count(len(values), "value") if values.ndim == 1 else f"an array of shape {values.shape}"
