"""Editing a review: decisions, notes and corrections, with undo."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..findings import GAP, Finding
from ..messages.remedies import Refusal, Remedy
from ..messages.wording import listing
from ..tables import column_names
from .decisions import Decisions, check_decision
from .entries import BLANK, Correction, Entry
from .values import plain, suited

Labels = Iterable[Hashable] | Hashable


class Editing(Decisions):
    """The half of a `Review` that a person acts through. Each call is one step for `undo`."""

    @property
    def can_undo(self) -> bool:
        return bool(self._ledger.done)

    @property
    def can_redo(self) -> bool:
        return bool(self._ledger.undone)

    def mark(
        self,
        decision: str | None,
        *,
        labels: Labels | None = None,
        positions: ArrayLike | None = None,
        note: str | None = None,
    ) -> None:
        """Decide on rows.

        Parameters
        ----------
        decision : {"keep", "reject", "unsure"} or None
            None clears the decision and its note. Corrections stay.
        labels, positions
            The rows, by index label as in `.loc` or by position as in `.iloc`. Give one of them.
        note : str, optional
            Replaces the note on these rows. By default a row keeps the note that it has.
        """
        check_decision(decision)

        def decided(entry: Entry) -> Entry:
            text = str(note) if note is not None else entry.note if decision else ""
            return entry.looked_at()._replace(decision=str(decision or ""), note=text)

        self._edit(self._locate(labels, positions), decided)

    def annotate(self, positions: ArrayLike, note: str) -> None:
        """Replace the note on rows, and leave their decisions as they are."""
        self._edit(self._locate(None, positions), lambda entry: entry._replace(note=str(note)))

    def clear(self, positions: ArrayLike) -> None:
        """Remove the decisions, notes and corrections of rows."""
        self._edit(self._locate(None, positions), lambda entry: BLANK._replace(group=entry.group))

    def correct(
        self, position: ArrayLike, column: Hashable, value: Any, note: str | None = None
    ) -> None:
        """Set a cell's value in the cleaned table and the exports. The table itself stays as is.

        Parameters
        ----------
        position : int or list of int
            The row or rows, as in `.iloc`.
        column : column name
        value
            The new value, or text that spells it. None, NaN or "" makes the cell a gap. The
            cell's own value takes a correction back.
        note : str, optional
            Goes into the log of corrections.
        """
        (name,) = column_names(self.table.source, [column])
        step: dict[int, Entry] = {}
        self._add_corrections(step, self._locate(None, position), name, value, note)
        self._commit(step)

    def accept(self, findings: Finding | Iterable[Finding], note: str | None = None) -> None:
        """Make the corrections that a finding suggests, or that several do."""
        if isinstance(findings, Finding):
            if not has_suggestion(findings):
                raise Refusal(
                    "This finding suggests no value.", Remedy("correct the cell with your own")
                )
            findings = [findings]
        step: dict[int, Entry] = {}
        for cells in (cells for finding in findings for cells in finding.cells):
            if cells.suggestion is not None:
                rows = self._locate(None, cells.positions)
                self._add_corrections(step, rows, cells.column, cells.suggestion, note)
        self._commit(step)

    def undo(self) -> bool:
        """Take back the last step, and return whether there was one."""
        if moved := self._ledger.undo():
            self._announce()
        return moved

    def redo(self) -> bool:
        """Repeat the step last taken back, and return whether there was one."""
        if moved := self._ledger.redo():
            self._announce()
        return moved

    def _announce(self) -> None:
        """Hear that something changed."""
        raise NotImplementedError

    def _add_corrections(
        self, step: dict[int, Entry], rows: list[int], column: str, value: Any, note: str | None
    ) -> None:
        new = suited(self.table, column, None if value is GAP else value)
        cells = self.table.frame[column].take(rows).tolist()
        for row, cell in zip(rows, map(plain, cells), strict=True):
            entry = step.get(row, self._ledger[row]).looked_at()
            fresh = Correction(column, cell, new)
            earlier = next((c for c in entry.corrections if c.column == column), fresh)
            if new == cell:
                remaining = tuple(c for c in entry.corrections if c.column != column)
                step[row] = entry._replace(corrections=remaining)
            else:
                text = earlier.note if note is None else str(note)
                step[row] = entry.with_correction(fresh._replace(note=text))

    def _edit(self, rows: list[int], edit: Callable[[Entry], Entry]) -> None:
        self._commit(self._ledger.edited(rows, edit))

    def _commit(self, step: Mapping[int, Entry]) -> None:
        if step:
            self._ledger.commit(step)
            self._announce()

    def _locate(self, labels: Any, positions: ArrayLike | None) -> list[int]:
        if (labels is None) == (positions is None):
            raise TypeError("Name the rows with either labels=[...] or positions=[...].")
        if positions is not None:
            return self.table.checked(positions).tolist()
        index = self.table.frame.index
        single = isinstance(labels, str | tuple) or not isinstance(labels, Iterable)
        wanted = [labels] if single else list(labels)
        if absent := [repr(label) for label in wanted if label not in index]:
            raise KeyError(f"The table's index has no {listing(absent)}.")
        return [row for label in wanted for row in _rows_at(index.get_loc(label), len(index))]


def _rows_at(place: Any, n_rows: int) -> Iterable[int]:
    """pandas locates a label by a position, a slice, a mask or an array."""
    if isinstance(place, slice):
        return range(n_rows)[place]
    place = np.atleast_1d(place)
    return (np.flatnonzero(place) if place.dtype == bool else place).tolist()


def has_suggestion(finding: Finding) -> bool:
    """Return whether there is anything in a finding to accept."""
    return any(cells.suggestion is not None for cells in finding.cells)
