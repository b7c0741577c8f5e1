"""Python source that gives a report again. Every value is written as a literal."""

import inspect
import keyword
import math
import sys
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from ..messages.wording import count
from ..review.review import Review

if TYPE_CHECKING:
    from ..report.report import Report

_PACKAGE = __name__.partition(".")[0]
_LINE = 88


class _Source:
    """Writes values as expressions, and remembers the imports that those need."""

    def __init__(self) -> None:
        self._imports: dict[str, set[str]] = defaultdict(set)

    def imports(self) -> list[str]:
        found = sorted(self._imports.items())
        return [f"from {module} import {', '.join(sorted(names))}" for module, names in found]

    def of(self, value: Any, indent: int = 0) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or isinstance(value, bool | int | float | str | range):
            return repr(value)
        inner = indent + 4
        if isinstance(value, np.ndarray):
            return f"{self._name(np.array)}({self.of(value.tolist(), indent)})"
        if isinstance(value, list):
            return wrapped("[", [self.of(item, inner) for item in value], "]", indent)
        if isinstance(value, dict):
            items = [f"{self.of(key)}: {self.of(item, inner)}" for key, item in value.items()]
            return wrapped("{", items, "}", indent)
        if type(value) is tuple:
            items = [self.of(item, inner) for item in value]
            return f"({items[0]},)" if len(items) == 1 else wrapped("(", items, ")", indent)
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, np.ufunc):
            return self._name(value)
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
        return wrapped(f"{self._name(type(value))}(", arguments, ")", indent)

    def _name(self, thing: Any) -> str:
        """Import `thing` from the shallowest module that offers it."""
        name, parts = thing.__name__, getattr(thing, "__module__", "numpy").split(".")
        for depth in range(1, len(parts) + 1):
            module = ".".join(parts[:depth])
            if getattr(sys.modules.get(module), name, None) is thing:
                if parts[0] == _PACKAGE and depth <= 2:
                    return ".".join(["nbo", *parts[1:depth], name])
                # What the user defined is in scope in their notebook.
                if module != "__main__":
                    self._imports[module].add(name)
                return name
        raise _unwritable(thing)


def _unwritable(value: Any) -> ValueError:
    return ValueError(
        f"The detector's setting {value!r} cannot be written as code. Use a whole number as a "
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


def detector_source(report: "Report") -> str:
    """Return the expression that makes the report's detector, or else its description."""
    try:
        return _Source().of(report.recipe)
    except ValueError:
        return repr(report.recipe)


def script(report: "Report", review: Review | None, variable: str) -> str:
    """Return code that leaves the result in `report`, and any decisions in `review`."""
    if not variable.isidentifier() or keyword.iskeyword(variable):
        raise ValueError(f"variable must be a Python name, such as 'df', not {variable!r}.")
    table, source = report.table, _Source()
    if origin := table.origin:
        options = [f"{name}={value!r}" for name, value in origin.options.items()]
        lines = [f"{variable} = " + wrapped("nbo.read_table(", [repr(origin.path), *options], ")")]
    else:
        lines = [f"# `{variable}` is your table of {count(len(table), 'row')}."]
    lines.append(f"detector = {source.of(report.recipe)}")
    lines.append(f"columns = {source.of(table.columns)}")
    stability = "" if report.stability is None else ", stability=True"
    lines.append(f"report = nbo.detect({variable}, detector, columns{stability})")
    if review is not None and len(rows := review.positions()):
        review = review.on(table)
        batches: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row, *key in zip(
            rows.tolist(), review.decisions(rows), review.notes(rows), strict=True
        ):
            batches[key[0], key[1]].append(row)
        lines += ["", "review = nbo.Review(report)"]
        for (decision, note), positions in batches.items():
            arguments = [repr(decision or None), f"positions={source.of(positions, 4)}"]
            lines.append(wrapped("review.mark(", arguments + [f"note={note!r}"] * bool(note), ")"))
        lines.append("cleaned = report.cleaned(review)")
    lines.append("print(report)")
    return "\n".join([*source.imports(), f"import {_PACKAGE} as nbo", "", *lines, ""])
