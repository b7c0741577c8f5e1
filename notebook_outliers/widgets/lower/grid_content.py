"""The user's table as the content of a grid: its own cells, with what is known of each."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..._numeric.arrays import Ints
from ...assessment import Assessment
from ...messages.wording import score
from ...plotting.cell_marks import CellMark, CellMarks, advice, cell_texts, written
from ...review import Review
from .grid import Cell, Heading, Row
from .listings import among

LONGEST_CELL = 500


@dataclass(frozen=True)
class GridContent:
    """The score and then every column, for the rows in `order`. `sorted_by` counts them so too."""

    report: Assessment
    marks: CellMarks
    review: Review
    order: Ints
    selected: Ints
    sorted_by: int | None
    falling: bool

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.order), self.report.table.frame.shape[1] + 1

    def column_at(self, x: int) -> str | None:
        """Return the name of a column of the grid, or None for the score."""
        return self.report.table.frame.columns[x - 1] if x else None

    def headings(self, columns: slice) -> list[Heading]:
        return [self._heading(x) for x in range(self.shape[1])[columns]]

    def _heading(self, x: int) -> Heading:
        table, name = self.report.table, self.column_at(x)
        arrow = ("falling" if self.falling else "rising") * (x == self.sorted_by)
        if name is None:
            tip = "Larger is odder. Click to sort"
            return Heading(name="Score", look=f"number score {arrow}", tip=tip, editable=False)
        look = "number" * (table.parsed[name].kind in ("number", "duration"))
        tip = f"{name} ({table.roles[name]}). Click to sort"
        return Heading(name=name, look=f"{look} {arrow}", tip=tip, editable=True)

    def rows(self, rows: slice, columns: slice) -> list[Row]:
        report, review, positions = self.report, self.review, self.order[rows]
        marks, corrected = self.marks.of_rows(positions), review.corrected(positions)
        cells = [
            [Cell(_score_text(one)) for one in report.scores[positions].tolist()]
            if (name := self.column_at(x)) is None
            else self._cells(name, positions, marks, corrected)
            for x in range(self.shape[1])[columns]
        ]
        names, notes = report.table.row_names(positions), review.notes(positions)
        decisions, selected = review.decisions(positions), among(positions, self.selected).tolist()
        return [
            Row(
                key=position,
                name=names[i][:LONGEST_CELL],
                look=f"{'flagged' * bool(report.is_outlier[position])} {decisions[i]}",
                tip=(notes[i] or names[i])[:LONGEST_CELL],
                selected=selected[i],
                cells=[column[i] for column in cells],
            )
            for i, position in enumerate(positions.tolist())
        ]

    def _cells(
        self,
        name: str,
        positions: Ints,
        marks: dict[tuple[int, str], CellMark],
        corrected: dict[tuple[int, str], Any],
    ) -> list[Cell]:
        table = self.report.table
        column = table.parsed[name].recorded or table.parsed[name]
        is_blank = pd.isna(column.cells.array.take(positions))
        has_codes = name in table.choices.missing
        cells = []
        for i, text in enumerate(cell_texts(table, name, positions)):
            position = int(positions[i])
            if (position, name) in corrected:
                cell = self._corrected(name, positions[i : i + 1], corrected[position, name])
            elif mark := marks.get((position, name)):
                look = mark.side if mark.finding.flags else f"{mark.side} asked"
                cell = Cell(text, look, advice(table, mark.cells))
            elif not text.strip():
                cell = Cell("", "gap", "Missing.")
            elif has_codes and is_blank[i] and position not in column.strays:
                cell = Cell(text, "gap", "A code for missing.")
            else:
                cell = Cell(text)
            if len(cell.text) > LONGEST_CELL:
                cell = Cell(f"{cell.text[:LONGEST_CELL]}…", f"{cell.look} cut", cell.tip)
            cells.append(cell)
        return cells

    def _corrected(self, name: str, row: Ints, value: Any) -> Cell:
        # The report's own table has the corrections in it once it has been checked again.
        (old,) = cell_texts(self.review.table, name, row)
        new = written(self.report.table, name, value)
        look = "corrected" if new else "corrected gap"
        return Cell(new, look, f"Corrected from {old[:LONGEST_CELL] or 'a gap'}.")


def _score_text(value: float) -> str:
    """Most rows are ordinary, and an exponent would draw the eye to the most ordinary of all."""
    return score(round(value, 2) + 0.0 if abs(value) < 0.01 else value)
