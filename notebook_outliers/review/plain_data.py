"""Settings as data that JSON can hold."""

import math
import os
from collections.abc import Mapping
from datetime import date
from typing import Any

import numpy as np


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings in plain types, without those that have no such form."""
    kept = {}
    for name, value in settings.items():
        try:
            kept[name] = _plain(value)
        except TypeError:
            continue
    return kept


def _plain(value: Any) -> Any:
    if isinstance(value, date | np.datetime64 | os.PathLike):
        return str(value)
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, float) and not math.isfinite(value):
        # An infinite end of a range is an open one.
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | range):
        return [_plain(item) for item in value]
    raise TypeError(type(value).__name__)
