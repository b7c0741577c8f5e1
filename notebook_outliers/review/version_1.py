"""How a review file of version 1 knows its table."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._numeric.arrays import Floats
from ..tables import Table
from ..tables.interpretation import interpret


def identities(table: Table) -> Iterator[dict[str, Any]]:
    """Yield each description that a file of version 1 may have of this table."""
    yield _identity(table)


def _identity(table: Table) -> dict[str, Any]:
    """Describe the cells and their order, whatever dtypes, index or columns in use carry them."""
    digest = hashlib.sha256()
    for name, column in table.parsed.items():
        if column.kind == "date" and table.frame[name].dtype.kind != "M":
            column = interpret(name, table.frame[name])
        # One reader parses ISO dates, and another leaves them as text.
        if column.spells_dates and str(column.cells.dropna().iloc[0])[4] == "-":
            column = column.on_request()
        if column.kind == "text":
            cells = column.cells.astype("string").fillna("")
            digest.update("\x1f".join(cells.tolist()).encode(errors="replace"))
        else:
            digest.update(_rounded(column.values()).astype("<f8").tobytes())
    return {"rows": len(table), "columns": list(table.parsed), "sha256": digest.hexdigest()}


def _rounded(values: Floats) -> Floats:
    """Keep 24 bits of each fraction, which forgives the last digits, where CSV readers differ."""
    fraction, exponent = np.frexp(values)
    short = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    kept = np.where((values == np.rint(values)) & (exponent < 53), values, short) + 0.0
    return np.where(np.isnan(values), np.nan, kept)
