"""The tables that go into files. Wherever a cell was read from a file, the saved cell goes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._numeric import progress
from .._numeric.arrays import Ints, row_blocks
from ..reading import Dialect, SavedTable
from ..reading.sources import distinct_names
from ..reading.text import as_text
from .frames import Outcome
from .spelling import ColumnStyle

_NO_ROWS = np.zeros(0, dtype=np.intp)


@dataclass(frozen=True)
class FileColumn:
    """One column to write: its `values`, and for a delimited file also the `text` of each.

    `corrected` and `odd` are the positions of the cells to mark. `formats` are a workbook's own.
    """

    heading: str
    values: pd.Series
    text: pa.ChunkedArray | None = None
    quoted: bool = False
    is_label: bool = False
    corrected: Ints = field(default_factory=_NO_ROWS.copy)
    odd: Ints = field(default_factory=_NO_ROWS.copy)
    formats: pd.Categorical | None = None

    def part(self, rows: Ints) -> tuple[pd.Series, pa.Array | None]:
        """Return the values and the text in these rows."""
        values = pd.Series(self.values.array.take(rows), dtype=self.values.dtype, copy=False)
        if self.text is None:
            return values, None
        # Taking from a chunked array first joins all of it.
        text = self.text[rows.min() : rows.max() + 1].take(rows - rows.min())
        return values, text.combine_chunks().cast(pa.large_string())


@dataclass(frozen=True)
class FileTable:
    """Columns, the positions of the rows to write, and the style of the file that they are from."""

    columns: list[FileColumn]
    rows: Ints
    dialect: Dialect | None = None
    has_header: bool = True

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "FileTable":
        """Return all of a DataFrame, led by its index unless that only counts the rows."""
        named = zip(distinct_names(frame.columns), frame.items(), strict=True)
        columns = [FileColumn(name, cells) for name, (_, cells) in named]
        return cls(_with_index(columns, frame.index), np.arange(len(frame)))

    def blocks(self, stage: str) -> Iterator[Ints]:
        """Yield the positions of some rows at a time."""
        for block in row_blocks(len(self.rows), len(self.columns)):
            progress.checkpoint(stage, block.start / len(self.rows))
            yield self.rows[block]


def _only_counts(index: pd.Index) -> bool:
    return index.names == [None] and index.equals(pd.RangeIndex(len(index)))


def _with_index(columns: list[FileColumn], index: pd.Index) -> list[FileColumn]:
    if _only_counts(index):
        return columns
    levels = [pd.Series(index.get_level_values(level)) for level in range(index.nlevels)]
    return _led_by(columns, [level.rename(level.name or "row") for level in levels])


def _led_by(columns: list[FileColumn], leaders: list[pd.Series]) -> list[FileColumn]:
    # Naming the leaders last lets the user's columns keep their names.
    names = distinct_names([*(c.heading for c in columns), *(cells.name for cells in leaders)])
    return [*map(FileColumn, names[len(columns) :], leaders), *columns]


def cleaned_table(outcome: Outcome) -> FileTable:
    """Return the rows that stay, with the columns of the original and no more."""
    saved = outcome.table.saved
    columns = _with_index(_own_columns(outcome), outcome.frame.index)
    has_header = not (saved and saved.cells) or bool(saved and saved.headings)
    return FileTable(columns, outcome.staying, saved.dialect if saved else None, has_header)


def annotated_table(outcome: Outcome, verdicts: pd.DataFrame) -> FileTable:
    """Return every row, with verdicts and decisions after its own columns."""
    own, saved = _own_columns(outcome), outcome.table.saved
    added = list(outcome.with_verdicts(verdicts).items())[len(own) :]
    columns = _with_index([*own, *(FileColumn(*one) for one in added)], outcome.frame.index)
    return FileTable(columns, np.arange(len(outcome.frame)), saved.dialect if saved else None)


def corrections_table(outcome: Outcome) -> FileTable:
    """Return the log, with the old and new cells as they stand in the file and in its exports."""
    log, table, saved = outcome.corrections, outcome.table, outcome.table.saved
    positions = log["position"].to_numpy(dtype=np.intp)
    old, new = (log[side].to_numpy(dtype=object, copy=True) for side in ("old", "new"))
    if saved and saved.dialect:
        for name, column in zip(outcome.frame, _own_columns(outcome), strict=True):
            if (here := (log["column"] == name).to_numpy()).any() and column.text is not None:
                old[here] = saved.cells[name].take(positions[here]).to_pylist()
                new[here] = column.text.take(positions[here]).to_pylist()
    lines = {"line": saved.lines[positions]} if saved and saved.lines is not None else {}
    frame = pd.DataFrame(
        {
            "row": pd.Series(table.row_names(positions), dtype=object),
            **(lines or {"position": positions}),
            "column": log["column"],
            "old": pd.Series(old, dtype=object),
            "new": pd.Series(new, dtype=object),
            "note": log["note"],
        }
    )
    return replace(FileTable.of(frame), dialect=saved.dialect if saved else None)


def worksheets(outcome: Outcome, verdicts: pd.DataFrame | None) -> dict[str, FileTable]:
    """Return the sheets of a workbook: the cleaned one if there are no `verdicts`.

    The first is the one that programs read.
    """
    report, saved = outcome.report, outcome.table.saved
    notes = [f"From {saved.title}."] if saved else []
    if verdicts is None:
        sheets = {"Cleaned": cleaned_table(outcome)}
        n_rows, n_left = len(outcome.table), len(outcome.staying)
        notes += [f"{n_left:,} of {n_rows:,} rows are left.", *filter(None, [outcome.kept_note])]
    else:
        everything = _with_odd_cells(annotated_table(outcome, verdicts), outcome)
        sheets = {"All rows": everything, "Outliers": _outliers(everything, outcome)}
        notes += [report.summary, *report.notes]
        notes += ["Odd cells are yellow."] * any(len(c.odd) for c in everything.columns)
    if len(outcome.corrections):
        sheets["Corrections"] = corrections_table(outcome)
        notes.append("Corrected cells are green.")
    return sheets | {"Notes": FileTable.of(pd.DataFrame({"note": list(map(str, notes))}))}


def _outliers(everything: FileTable, outcome: Outcome) -> FileTable:
    """Return the flagged rows, each with its place in the user's table or file."""
    columns, saved = everything.columns, outcome.table.saved
    if saved and saved.lines is not None:
        columns = _led_by(columns, [pd.Series(saved.lines, name="line")])
    elif _only_counts(outcome.frame.index):
        columns = _led_by(columns, [pd.Series(everything.rows, name="row")])
    return replace(everything, columns=columns, rows=outcome.report.flagged)


def _with_odd_cells(everything: FileTable, outcome: Outcome) -> FileTable:
    odd: dict[str, list[Ints]] = {name: [_NO_ROWS] for name in outcome.frame}
    for finding in outcome.report.found:
        for cells in finding.cells if finding.flags else ():
            odd[cells.column].append(cells.positions)
    columns, index = list(everything.columns), outcome.frame.index
    for j, positions in enumerate(odd.values(), 0 if _only_counts(index) else index.nlevels):
        columns[j] = replace(columns[j], odd=np.concatenate(positions))
    return replace(everything, columns=columns)


def _own_columns(outcome: Outcome) -> list[FileColumn]:
    saved, edited, columns = outcome.table.saved, _edited_cells(outcome), []
    for name, values in outcome.frame.items():
        is_label = outcome.table.roles[name] in ("identifier", "category", "text")
        column = FileColumn(name, values, is_label=is_label, corrected=edited.get(name, _NO_ROWS))
        if saved and saved.cells:
            is_date = outcome.table.parsed[name].kind == "date" and len(column.corrected)
            column = _as_saved(column, saved, outcome.table.values(name) if is_date else None)
        columns.append(column)
    return columns


def _edited_cells(outcome: Outcome) -> Mapping[str, Ints]:
    """Return the cells that differ from those that were read, by column."""
    log, saved = outcome.corrections, outcome.table.saved
    edited = {name: rows.to_numpy(np.intp) for name, rows in log.groupby("column")["position"]}
    # A table that was checked again has corrections in it, with or without the review.
    if saved and (outcome.review or outcome).table.source is not saved.frame:
        for (name, now), (_, then) in zip(outcome.frame.items(), saved.frame.items(), strict=True):
            if not now.equals(then):
                cells = (cells.to_numpy(dtype=object, na_value=None) for cells in (now, then))
                edited[name] = np.flatnonzero(np.not_equal(*cells))
    return edited


def _as_saved(column: FileColumn, saved: SavedTable, days: np.ndarray | None) -> FileColumn:
    name, rows = column.heading, np.sort(column.corrected)
    cells, new = saved.cells[name], column.values.iloc[rows].tolist()
    column = replace(column, heading=saved.headings.get(name, name))
    if isinstance(cells, pd.Series):
        if len(rows):
            # Among numbers or dates that are stored as text, a new one is spelled as they are.
            if set(map(type, cells)) - {type(None)} == {str}:
                style = ColumnStyle(as_text(cells), saved.frame[name], days, saved.decimal or ".")
                new = [style.write(value) or None for value in new]
            cells = cells.astype(object)
            cells.iloc[rows] = np.array(new, dtype=object)
        return replace(column, values=cells, formats=saved.formats.get(name))
    dialect = saved.dialect or Dialect()
    if len(rows):
        style = ColumnStyle(cells, saved.frame[name], days, dialect.decimal)
        mask = np.zeros(len(cells), dtype=bool)
        mask[rows] = True
        spelled = pa.array(list(map(style.write, new)), cells.type)
        cells = pc.replace_with_mask(cells, pa.array(mask), spelled)
    return replace(column, text=cells, quoted=name in dialect.quoted)
