"""A map of the odd cells: the rows that have any, by the columns that matter, with their values."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..assessment import Assessment
from ..findings import Finding
from ..plotting.cell_marks import CellMarks, advice, cell_texts

# A few rows show what a repeated cause looks like, and more would crowd out the other findings.
_ROWS_OF_ONE_FINDING = 3


class MapCell(NamedTuple):
    """`look` is "high", "low", "odd", "gap" or ""."""

    text: str
    look: str
    tip: str


class CellMap(NamedTuple):
    """`rows` has each row's name and cells. `is_whole` says that no odd cell is left out."""

    columns: list[str]
    rows: list[tuple[str, list[MapCell]]]
    is_whole: bool


def cell_map(
    report: Assessment, findings: Sequence[Finding], most_rows: int, most_columns: int
) -> CellMap:
    """Map the cells of `findings`. Columns with odd cells are chosen first."""
    table, with_cells = report.table, [finding for finding in findings if finding.cells]
    wanted = dict.fromkeys(p for f in with_cells for p in f.positions[:_ROWS_OF_ONE_FINDING])
    positions = np.array(list(wanted)[:most_rows], dtype=np.intp)
    marks = CellMarks(report).of_rows(positions)
    odd = [name for name, _ in Counter(name for _, name in marks).most_common()]
    chosen = list(dict.fromkeys([*odd, *table.columns, *table.frame]))[:most_columns]
    columns = [name for name in table.frame if name in chosen]

    def cell(position: int, column: str, text: str) -> MapCell:
        if mark := marks.get((position, column)):
            return MapCell(text, mark.side, advice(table, mark.cells))
        return MapCell(text, "", "") if text else MapCell("", "gap", "Missing")

    texts = {name: cell_texts(table, name, positions) for name in columns}
    rows = [
        (row_name, [cell(int(positions[i]), name, texts[name][i]) for name in columns])
        for i, row_name in enumerate(table.row_names(positions))
    ]
    is_whole = (
        len(findings) == len(report.found)
        and len(odd) <= most_columns
        and all(np.isin(finding.positions, positions).all() for finding in with_cells)
    )
    return CellMap(columns, rows, is_whole)
