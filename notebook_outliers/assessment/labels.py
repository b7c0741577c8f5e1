"""A contradicted label as a finding, with the rows or the number that speak against it."""

import numpy as np

from ..cells.labels import NUMBERS, Contradiction
from ..cells.layout import Layout
from ..findings import Evidence, Finding, OddCells
from ..findings.labels import LabelAgainstLabel, LabelAgainstNumbers
from ..tables import Table
from .yardstick import Yardstick


def label_finding(
    table: Table, layout: Layout, found: Contradiction, score: float, yardstick: Yardstick
) -> Finding:
    """Word the evidence from the table behind `layout`, which is `table` or its reference."""
    name, row = layout.name_of(found.category), found.row
    known = layout.table.parsed[name].levels
    level, expected = _level(table, name, row), known.names[found.expected]
    evidence: Evidence
    if found.witness == NUMBERS:
        contrast = yardstick.comparer.plainest_against(table, row, name, level)
        evidence = LabelAgainstNumbers(name, level, expected, contrast)
    else:
        witness = layout.name_of(found.witness)
        key = _level(table, witness, row)
        alike = known.codes[layout.table.parsed[witness].has_level(key)]
        n_rows = int(np.count_nonzero(alike >= 0)) - (table is layout.table)
        n_agreeing = int(np.count_nonzero(alike == found.expected))
        evidence = LabelAgainstLabel(
            name, level, expected, witness, key, n_rows, n_agreeing, table is not layout.table
        )
    cells = OddCells(
        name, np.array([row]), suggestion=known.cells[found.expected] if found.is_clear else None
    )
    return Finding("label", (name,), cells.positions, score, evidence, (cells,))


def _level(table: Table, name: str, row: int) -> str:
    levels = table.parsed[name].levels
    return levels.names[levels.codes[row]]
