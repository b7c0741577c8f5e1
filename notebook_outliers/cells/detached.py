"""Values that a wide, empty gap parts from the rest of their column.

A model learns enough of them as a tail, and clusters lose them if they are scattered. So each
column's are kept in reserve, for when nothing else names them. In real tables many are right, such
as the areas of the largest countries, so the finding asks and flags no row.
"""

from collections.abc import Sequence

import numpy as np

from .._numeric.arrays import Floats, Ints
from ..detectors.mahalanobis.clumps import FEWEST_ROWS
from ..findings import Finding, OddCells, score_of
from ..findings.units import FarValues
from ..tables import Table
from .units import has_exceptions, is_a_class

# The gap is this many times the way from the median to its near side.
_GAP = 1.5
# A column of fewer values has gaps of any width.
_FEWEST_VALUES = 10


def detached_values(table: Table, matrix: Floats) -> list[Finding]:
    """Return a finding for each column that has such values, unless a category explains them."""
    findings = []
    for name, values in zip(table.columns, matrix.T, strict=True):
        ordered = np.sort(values[~np.isnan(values)])
        if table.roles[name] != "measurement" or len(ordered) < 4 * FEWEST_ROWS:
            continue
        low, high = -_last_attached(-ordered[::-1]), _last_attached(ordered)
        start, stop = ordered.searchsorted(low), ordered.searchsorted(high, "right")
        sides = [side for side in (ordered[:start], ordered[stop:]) if len(side)]
        if sum(map(len, sides)) < FEWEST_ROWS:
            continue
        far = np.flatnonzero((values < low) | (values > high))
        others = np.flatnonzero((values >= low) & (values <= high))
        if not is_a_class(table, far, others):
            spans = tuple((float(side[0]), float(side[-1])) for side in sides)
            is_partial = has_exceptions(table, name, far, others)
            evidence = FarValues(name, len(far), spans, low, high, False, is_partial)
            score, cells = float(score_of(0.0)), (OddCells(name, far, low, high),)
            findings.append(Finding("far", (name,), far, score, evidence, cells, flags=False))
    return findings


def unnamed(reserve: Sequence[Finding], named: Ints) -> list[Finding]:
    """Return the findings most of whose rows are not `named` already."""
    return [finding for finding in reserve if np.isin(finding.positions, named).mean() < 0.5]


def _last_attached(ordered: Floats) -> float:
    middle, first = ordered[len(ordered) // 2], len(ordered) * 3 // 4
    top, width = ordered[first:], ordered[first] - ordered[len(ordered) // 4]
    for at in np.flatnonzero(np.diff(top) > _GAP * np.maximum(top[:-1] - middle, width)).tolist():
        if np.count_nonzero(np.diff(ordered[len(ordered) // 4 : first + at + 1])) >= _FEWEST_VALUES:
            return float(top[at])
    return float(ordered[-1])
