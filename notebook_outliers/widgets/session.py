"""What the running notebook knows about a call: its cell, and the names of its variables."""

from typing import Any

from IPython import get_ipython

from ..datasets import load_penguins
from ..tables import Table


def running_cell() -> str | None:
    """Return the ID of the cell that is running, where the front end sends one."""
    request = getattr(get_ipython(), "parent_header", None) or {}
    return request.get("metadata", {}).get("cellId")


def variable_name(value: Any) -> str | None:
    """Return a name that the notebook has for this very object."""
    variables = getattr(get_ipython(), "user_ns", {})
    names = (name for name, held in list(variables.items()) if held is value)
    return next((name for name in names if name.isidentifier() and name[0] != "_"), None)


def is_example(table: Table) -> bool:
    """Return whether a table is the one that "Try the penguins" opens."""
    return table.origin is None and len(table) < 1000 and table.source.equals(load_penguins())
