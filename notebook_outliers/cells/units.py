"""A batch of a column's values in another unit, such as kilograms among grams.

It is too large to be a tail of errors, so the model of the numbers would take it for a population.
"""

import numpy as np

from .._numeric.arrays import Floats, Ints
from ..findings import Finding, OddCells, score_of
from ..findings.units import OtherUnit
from ..tables import Table
from .grouping import rows_by_value

_FEWEST_VALUES = 6
_SAMPLE_ROWS = 5000
# In powers of ten: the least gap between the two parts, and how well their medians must agree.
_GAP, _AGREEMENT = 0.3, 0.1
# Past this share of the rows either part could be the right one.
_MINORITY = 0.25
_LOG_ODDS = 8.0


def unit_batches(table: Table, matrix: Floats) -> list[Finding]:
    """Return a finding for each column that has two like parts, a power of ten apart."""
    findings = []
    for name, values in zip(table.columns, matrix.T, strict=True):
        if table.roles[name] != "measurement" or not (split := _split(values)):
            continue
        bound, factor = split
        smaller, larger = (
            np.flatnonzero((values > 0) & (values < bound)),
            np.flatnonzero(values > bound),
        )
        if len(larger) < len(smaller):
            findings.append(_finding(table, name, values, larger, smaller, 1 / factor))
        else:
            findings.append(_finding(table, name, values, smaller, larger, factor))
    return findings


def _split(values: Floats) -> tuple[float, float] | None:
    """Return a value between the two parts and the factor that parts them, if there are two."""
    sample = values[:: len(values) // _SAMPLE_ROWS + 1]
    logs = np.log10(np.sort(sample[sample > 0]))
    inner = logs[_FEWEST_VALUES - 1 : 1 - _FEWEST_VALUES]
    if len(inner) < 2 or (gaps := np.diff(inner)).max() < _GAP or (sample < 0).any():
        return None
    parts = np.split(logs, [gaps.argmax() + _FEWEST_VALUES])
    if min(len(np.unique(part)) for part in parts) < _FEWEST_VALUES:
        return None
    low, middle, high = np.transpose([np.quantile(part, [0.1, 0.5, 0.9]) for part in parts])
    widths, power = high - low, round(middle[1] - middle[0])
    error = _AGREEMENT + widths.max() / np.sqrt(min(map(len, parts)))
    is_alike = widths.max() < 3 * widths.min() and abs(middle[1] - middle[0] - power) < error
    if power < 1 or not is_alike or gaps.max() < widths.max():
        return None
    return float(10 ** ((parts[0][-1] + parts[1][0]) / 2)), 10.0**power


def _finding(
    table: Table, name: str, values: Floats, batch: Ints, others: Ints, factor: float
) -> Finding:
    certain = len(batch) <= _MINORITY * len(values) and not _is_a_class(table, batch, others)
    low, high = float(values[others].min()), float(values[others].max())
    own = float(values[batch].min()), float(values[batch].max())
    evidence = OtherUnit(name, len(batch), *own, low, high, factor, certain)
    cells = tuple(
        OddCells(name, rows, low, high, float(f"{values[rows[0]] * factor:.12g}"))
        for rows in rows_by_value(batch, values[batch])
    )
    score = float(score_of(_LOG_ODDS if certain else 0.0))
    return Finding("unit", (name,), batch, score, evidence, cells, certain)


def _is_a_class(table: Table, batch: Ints, others: Ints) -> bool:
    """Return whether a category keeps the two parts apart: they may then truly differ so much."""
    for name in table.with_role("category"):
        codes = table.parsed[name].levels.codes
        levels = np.unique(codes[batch])
        if len(levels) <= len(batch) / 3 and np.isin(codes[others], levels).sum() < len(batch) / 4:
            return True
    return False
