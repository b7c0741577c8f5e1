"""Choose the columns to measure, and say in plain sentences what became of the others."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .._numeric.arrays import Ints
from ..messages.wording import agree, count, listing
from . import roles
from .columns import Column

_KIND_ROLES = {"text": "text", "date": roles.DATE, "yes/no": roles.TWO_VALUED}
_EXPORTED = ("is_outlier", "score", "cluster", "reason", "stability")
_MOSTLY_EMPTY = 0.5
# Losing a column hides its errors, so it must buy this many times as many checked cells.
_WORTHWHILE_GAIN = 1.25


def choose_measurements(columns: Sequence[Column]) -> tuple[list[Column], list[str]]:
    """Return the columns to measure when the user names none, and notes on the rest."""
    labels: dict[str, list[Column]] = defaultdict(list)
    notes = [column.doubt for column in columns if column.doubt]
    measured, empty, constant = [], [], []
    exported = {"is_outlier", "score", "cluster", "reason"} <= set(_names(columns))
    for column in columns:
        if exported and column.name in _EXPORTED:
            labels["verdicts of an earlier run"].append(column)
            continue
        if column.kind in _KIND_ROLES:
            labels[roles.DATE if column.spells_dates else _KIND_ROLES[column.kind]].append(column)
            continue
        values = column.values()
        finite = np.isfinite(values)
        values = values if finite.all() else values[finite]
        if len(values) == 0:
            empty.append(column)
        elif values.min() == values.max() and len(values) > 1:
            constant.append(column)
        elif role := roles.CODE if column.coded else roles.label_role(column.name, values):
            labels[role].append(column)
        else:
            measured.append(column)
    if not measured and roles.TWO_VALUED in labels:
        # A table of nothing but yes and no is measured as it is.
        measured = labels.pop(roles.TWO_VALUED)
    if not measured and not labels:
        measured, constant = constant, []

    if labels:
        kinds = [f"{listing(_names(members))} ({role})" for role, members in labels.items()]
        notes.append(f"Used as labels, not measured: {'; '.join(kinds)}.")
    if empty:
        notes.append(agree(_names(empty), "is empty and was", "are empty and were") + " set aside.")
    if constant:
        phrase = agree(_names(constant), "is constant and was", "are constant and were")
        notes.append(f"{phrase} set aside.")
    return _without_copies(_without_sparse(measured, notes), notes), notes


def _names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns]


def _without_sparse(columns: list[Column], notes: list[str]) -> list[Column]:
    """Set aside the emptiest columns until at least half of the rows in use are complete.

    More of them go only if far more cells can then be checked.
    """
    gaps = {column: ~np.isfinite(column.values()) for column in columns}
    gaps = {column: mask for column, mask in gaps.items() if mask.any()}
    if not gaps:
        return columns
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
    if aside:
        sizes = listing([f"{column.name} ({n_empty[column]:,} empty)" for column in aside])
        notes.append(
            f"Set aside for {'its' if n_aside == 1 else 'their'} gaps: {sizes}. That leaves "
            f"{complete[n_aside]:,} of {count(len(gaps_per_row), 'row')} to score, "
            f"instead of {complete[0]:,}."
        )
    return [column for column in columns if column not in aside]


def _how_many_to_set_aside(complete: Ints, n_columns: int, n_rows: int) -> int:
    """`complete[i]` counts the rows that have no gap once the i emptiest columns are gone."""
    enough = complete >= n_rows * _MOSTLY_EMPTY
    fewest = int(enough.argmax()) if enough.any() else len(complete) - 1
    cells = complete * (n_columns - np.arange(len(complete)))
    worthwhile = np.flatnonzero(cells[fewest:] > _WORTHWHILE_GAIN * cells[fewest])
    return fewest + int(worthwhile[0]) if len(worthwhile) else fewest


def _without_copies(columns: list[Column], notes: list[str]) -> list[Column]:
    """A column that repeats another would count twice in every distance."""
    by_start: dict[bytes, list[Column]] = defaultdict(list)
    kept = []
    for column in columns:
        values = column.values()
        similar = by_start[values[:64].tobytes()]
        twin = next((c for c in similar if np.array_equal(c.values(), values, True)), None)
        if twin is None:
            similar.append(column)
            kept.append(column)
        else:
            notes.append(f"{column.name} duplicates {twin.name} and was set aside.")
    return kept
