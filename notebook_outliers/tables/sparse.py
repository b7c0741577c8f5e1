"""Fewer columns and more complete rows, for a detector that cannot take gaps."""

from dataclasses import replace

import numpy as np

from .._numeric.arrays import Ints
from ..messages.wording import count, listing
from .table import Table, gather

_MOSTLY_EMPTY = 0.5
# Losing a column hides its errors, so it must buy this many times as many checked cells.
_WORTHWHILE_GAIN = 1.25


def without_sparse(table: Table) -> Table:
    """Set aside the emptiest columns until at least half of the rows in use are complete.

    More of them go only if far more cells can then be checked. Columns that the user named stay.
    """
    if table.choices.columns is not None:
        return table
    columns = [table.parsed[name] for name in table.columns]
    gaps = {column: ~np.isfinite(column.values()) for column in columns}
    gaps = {column: mask for column, mask in gaps.items() if mask.any()}
    if not gaps:
        return table
    gaps_per_row = np.zeros(len(columns[0].cells), dtype=np.int32)
    for mask in gaps.values():
        gaps_per_row += mask
    in_use = int(np.count_nonzero(gaps_per_row < len(columns)))
    n_empty = {column: np.count_nonzero(mask) for column, mask in gaps.items()}
    emptiest = sorted(gaps, key=lambda column: -n_empty[column])[: len(columns) - 1]
    complete = [np.count_nonzero(gaps_per_row == 0)]
    for column in emptiest:
        gaps_per_row -= gaps[column]
        complete.append(np.count_nonzero(gaps_per_row == 0))
    n_aside = _how_many_to_set_aside(np.array(complete), len(columns), in_use)
    aside = emptiest[:n_aside]
    if not aside:
        return table
    sizes = listing([f"{column.name} ({n_empty[column]:,} empty)" for column in aside])
    note = (
        f"Set aside for {'its' if n_aside == 1 else 'their'} gaps: {sizes}. That leaves "
        f"{complete[n_aside]:,} of {count(len(table), 'row')} to score, instead of {complete[0]:,}."
    )
    kept = [column for column in columns if column not in aside]
    return replace(
        table,
        columns=[column.name for column in kept],
        matrix=gather(kept, len(table)),
        notes=(*table.notes, note),
        roles={**table.roles, **{column.name: "unused" for column in aside}},
    )


def _how_many_to_set_aside(complete: Ints, n_columns: int, n_rows: int) -> int:
    """`complete[i]` counts the rows that have no gap once the i emptiest columns are gone."""
    enough = complete >= n_rows * _MOSTLY_EMPTY
    fewest = int(enough.argmax()) if enough.any() else len(complete) - 1
    cells = complete * (n_columns - np.arange(len(complete)))
    worthwhile = np.flatnonzero(cells[fewest:] > _WORTHWHILE_GAIN * cells[fewest])
    return fewest + int(worthwhile[0]) if len(worthwhile) else fewest
