"""Errors and notes in the terms of the command and the magic."""

import shlex
from typing import Any

from ..messages.remedies import worded

# What a table, a file or a setting can cause. Anything else is a bug, and keeps its traceback.
INPUT_ERRORS = (ValueError, TypeError, OSError, MemoryError)
_PLAIN_OPTIONS = (
    *("separator", "decimal", "encoding", "sheet", "header"),
    *("method", "columns", "contamination", "by", "reference", "review"),
)
# A table's text must not be able to move the cursor, or start a line of its own in a log.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ")


def command_voice(setting: str, value: Any) -> str:
    """Word the change of a setting as an option, or return "" if there is none for it."""
    match setting, value:
        case "cells", False:
            return "pass --no-cells"
        case "cells", _:
            return "pass --cells"
        case "ranges", _:
            return "pass --range"
        case "missing", dict():
            codes = (f"{name}={','.join(map(str, some))}" for name, some in value.items())
            return f"pass --missing {shlex.join(codes)}"
        case "missing", _:
            return "pass --missing"
        case _ if setting not in _PLAIN_OPTIONS:
            return ""
        case _, None:
            return f"pass --{setting}"
        case _, list() | tuple():
            return " ".join([f"pass --{setting}", *map(_argument, value)])
    return f"pass --{setting} {_argument(value)}"


def _argument(value: Any) -> str:
    text = "tab" if value == "\t" else str(value)
    # A bare mark would be read as part of the sentence.
    return f'"{text}"' if text in (".", ",") else shlex.quote(text)


def printable(text: str) -> str:
    """Return text as one line, with no control character."""
    return text.translate(_CONTROLS)


def one_line(message: str | BaseException) -> str:
    """Return an error or a note as one line, with its remedies spelled as options."""
    if isinstance(message, OSError) and message.strerror:
        parts = (message.filename, message.strerror)
        return printable(": ".join(str(part) for part in parts if part) + ".")
    if isinstance(message, MemoryError):
        return "There is not enough memory for this table. Pass fewer --columns."
    return printable(worded(message, command_voice))
