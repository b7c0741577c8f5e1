"""Errors and notes that keep their cause and remedies apart, for each interface to word."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self


class Remedy(NamedTuple):
    """One way out: a `setting` to change, to `value` if one is known, followed by `advice`.

    With no `setting`, `advice` is the whole instruction. It starts in lower case and has no stop.

    Examples
    --------
    >>> Remedy("if that is 1.234", "decimal", ".")
    >>> Remedy("to measure fewer", "columns")
    >>> Remedy("save a smaller copy")
    """

    advice: str
    setting: str = ""
    value: Any = None


# Words the change of a setting in one interface's terms, or returns "" if it has no such setting.
Voice = Callable[[str, Any], str]


def python_voice(setting: str, value: Any) -> str:
    """Word the change of a setting as a keyword argument."""
    if value is None:
        return f"pass `{setting}`"
    return f'pass {setting}="{value}"' if isinstance(value, str) else f"pass {setting}={value!r}"


def _sentences(cause: str, remedies: Sequence[Remedy], voice: Voice) -> str:
    ways = []
    for advice, setting, value in remedies:
        if not setting:
            ways.append(advice)
        elif change := voice(setting, value):
            ways.append(f"{change} {advice}".strip())
    joined = ", or ".join(ways)
    return f"{cause} {joined[0].upper()}{joined[1:]}." if joined else cause


class Note(str):
    """Something that was set aside or adapted. As a string it is worded for Python."""

    cause: str
    remedies: tuple[Remedy, ...]

    def __new__(cls, cause: str, *remedies: Remedy) -> Self:
        note = super().__new__(cls, _sentences(cause, remedies, python_voice))
        note.cause, note.remedies = cause, remedies
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, *self.remedies)


class Refusal(ValueError):
    """Input that cannot be used. `cause` is one or more whole sentences."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause, *remedies)
        self.cause, self.remedies = cause, remedies

    def __str__(self) -> str:
        return _sentences(self.cause, self.remedies, python_voice)


def worded(message: str | BaseException, voice: Voice) -> str:
    """Return any note or error as text, with its remedies in the terms of `voice`."""
    if isinstance(message, Note | Refusal):
        return _sentences(message.cause, message.remedies, voice)
    return str(message)
