"""Values written as Python expressions. Text is always quoted, so it is never run."""

import inspect
import math
import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

PACKAGE = __name__.partition(".")[0]
_REACHABLE = (["cluster"], ["covariance"])
_LINE = 88


class Source:
    """Writes values as expressions, and remembers the imports that those need."""

    def __init__(self) -> None:
        self._imports: dict[str, set[str]] = defaultdict(set)

    def imports(self) -> list[str]:
        found = sorted(self._imports.items())
        return [f"from {module} import {', '.join(sorted(names))}" for module, names in found]

    def of(self, value: Any, indent: int = 0) -> str:
        if isinstance(value, date | np.datetime64):
            return f"{self.name(pd.Timestamp)}({str(value)!r})"
        if isinstance(value, timedelta | np.timedelta64):
            return f"{self.name(pd.Timedelta)}({pd.Timedelta(value).isoformat()!r})"
        if isinstance(value, set | frozenset):
            value = sorted(value, key=repr)
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or isinstance(value, bool | int | float | str | range):
            return repr(value)
        inner = indent + 4
        if isinstance(value, np.ndarray):
            return f"{self.name(np.array)}({self.of(value.tolist(), indent)})"
        if isinstance(value, list):
            return wrapped("[", [self.of(item, inner) for item in value], "]", indent)
        if isinstance(value, Mapping):
            items = [f"{self.of(key)}: {self.of(item, inner)}" for key, item in value.items()]
            return wrapped("{", items, "}", indent)
        if type(value) is tuple:
            items = [self.of(item, inner) for item in value]
            return f"({items[0]},)" if len(items) == 1 else wrapped("(", items, ")", indent)
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return self.name(value)
        return self._construction(value, indent)

    def _construction(self, value: Any, indent: int) -> str:
        arguments = []
        for name, parameter in inspect.signature(type(value)).parameters.items():
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                continue
            if not hasattr(value, name):
                raise _unwritable(value)
            setting = getattr(value, name)
            if repr(setting) != repr(parameter.default):
                arguments.append(f"{name}={self.of(setting, indent + 4)}")
        return wrapped(f"{self.name(type(value))}(", arguments, ")", indent)

    def name(self, thing: Any) -> str:
        """Import `thing` from the shallowest module that offers it."""
        name, parts = thing.__name__, getattr(thing, "__module__", "numpy").split(".")
        for depth in range(1, len(parts) + 1):
            module = ".".join(parts[:depth])
            if getattr(sys.modules.get(module), name, None) is thing:
                if parts[0] == PACKAGE and (depth == 1 or parts[1:depth] in _REACHABLE):
                    return ".".join(["nbo", *parts[1:depth], name])
                # What the user defined is in scope in their notebook.
                if module != "__main__":
                    self._imports[module].add(name)
                return name
        raise _unwritable(thing)


def _unwritable(value: Any) -> ValueError:
    return ValueError(
        f"The setting {value!r} cannot be written as code. Use a whole number as a "
        "seed, and functions or classes that can be imported by name."
    )


def wrapped(opening: str, items: list[str], closing: str, indent: int = 0) -> str:
    """Join `items` on one line, or fill as many indented lines as they need."""
    flat = opening + ", ".join(items) + closing
    if len(flat) + indent <= _LINE - 12 and "\n" not in flat:
        return flat
    margin, lines = " " * (indent + 4), [""]
    for item in items:
        if lines[-1] and (len(margin + lines[-1] + item) > _LINE - 2 or "=" in item):
            lines.append("")
        lines[-1] += f"{item}, "
    body = "".join(f"{margin}{line.rstrip()}\n" for line in lines)
    return f"{opening}\n{body}{' ' * indent}{closing}"
