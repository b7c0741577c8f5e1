"""Checks on parameters, with errors that show the valid and the received value."""

import math
from numbers import Integral, Real
from typing import Any


def check_choice(name: str, value: Any, *choices: Any) -> None:
    """Refuse a `value` that is none of `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    whole: bool = False,
    also: tuple[Any, ...] = (),
) -> None:
    """Refuse a `value` that is neither a finite number from `low` to `high` nor one of `also`."""
    number: Any = value
    if isinstance(value, Integral if whole else Real) and not isinstance(value, bool):
        if low <= number <= high and math.isfinite(number):
            return
    elif isinstance(value, str | None) and value in also:
        return
    span = f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
    options = [*map(repr, also), f"a {'whole ' if whole else ''}number {span}"]
    raise ValueError(f"{name} must be {' or '.join(options)}, not {value!r}.")
