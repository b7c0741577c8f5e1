"""Reading a review: what was decided and corrected."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._numeric.arrays import Ints
from ..findings import Finding
from ..messages.wording import count
from ..tables import Table
from .entries import DECISIONS, Correction, Entry
from .holdings import Unmatched
from .ledger import Ledger
from .values import with_values


class Decisions:
    """The half of a `Review` that changes nothing."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._ledger = Ledger()
        self._unmatched: dict[tuple[str, int], Unmatched] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows under each decision."""
        return {name: self._ledger.tally[name] for name in DECISIONS}

    @property
    def n_corrected(self) -> int:
        """The number of corrected cells."""
        return self._ledger.tally["corrected"]

    @property
    def n_changed(self) -> int:
        """The number of rows in `changed`."""
        return self._ledger.tally["changed"]

    @property
    def n_reviewed(self) -> int:
        """The number of `positions()`."""
        return self._ledger.tally["reviewed"]

    @property
    def edition(self) -> tuple[object, int]:
        """This moment, to hand to `edited_since` later."""
        return self._ledger, self._ledger.n_writes

    def edited_since(self, edition: tuple[object, int]) -> Ints | None:
        """Return the rows that were edited since then, or None if it is too long ago to tell."""
        ledger, n_edits = self._ledger, self._ledger.n_writes - edition[1]
        if edition[0] is not ledger or n_edits > len(ledger.written):
            return None
        return np.concatenate([np.arange(0), *list(ledger.written)[::-1][:n_edits]])

    @property
    def is_empty(self) -> bool:
        """Whether it holds no decision, note, correction or verdict on a group."""
        return not (self._ledger.entries or self._unmatched)

    @property
    def summary(self) -> str:
        """One line, such as "2 keep · 3 reject · 1 cell corrected"."""
        parts = [f"{n:,} {name}" for name, n in self.counts.items() if n]
        if self.n_corrected:
            parts.append(f"{count(self.n_corrected, 'cell')} corrected")
        if self.n_changed:
            parts.append(f"{self.n_changed:,} changed since")
        if n_unmatched := len(self._lost()):
            parts.append(f"{n_unmatched:,} unmatched")
        return " · ".join(parts) or "no decisions"

    def decisions(self, positions: ArrayLike) -> list[str]:
        """Return the decision on each row, or "" where there is none."""
        return [entry.decision for _, entry in self._entries(positions)]

    def notes(self, positions: ArrayLike) -> list[str]:
        """Return the note on each row, or "" where there is none."""
        return [entry.note for _, entry in self._entries(positions)]

    def is_changed(self, positions: ArrayLike) -> list[bool]:
        """Return whether each row is among `changed`."""
        return [entry.changed and entry.is_personal for _, entry in self._entries(positions)]

    def corrected(self, positions: ArrayLike) -> dict[tuple[int, str], Any]:
        """Return the new values in these rows, by position and column. None is a gap."""
        return {(row, c.column): c.new for row, c in self._corrections(positions)}

    def positions(self, decision: str | None = None) -> Ints:
        """Return the rows under one decision, or all that have a decision, note or correction."""
        if decision is None:
            return self._ledger.where(lambda entry: entry.is_personal)
        check_decision(decision)
        return self._ledger.where(lambda entry: entry.decision == decision)

    @property
    def changed(self) -> Ints:
        """The rows whose cells changed after they were decided on. Deciding again clears that."""
        return self._ledger.where(lambda entry: entry.changed and entry.is_personal)

    def in_groups(self, verdict: str) -> Ints:
        """Return the rows of the groups that a person chose to "flag", or to "keep"."""
        return self._ledger.where(lambda entry: entry.group == verdict)

    def dropped(self) -> Ints:
        """Return the rows that a cleaned table lacks: rejected, or flagged with their group."""
        return self._ledger.where(lambda entry: entry.is_dropped)

    def retained(self) -> Ints:
        """Return the rows that a cleaned table has, even if they are outliers."""
        return self._ledger.where(
            lambda e: (e.decision or e.corrections or e.group) and not e.is_dropped
        )

    def undecided(self, finding: Finding) -> bool:
        """Return whether some row of a finding still awaits a decision, or a new look."""

        def settled(entry: Entry) -> bool:
            mended = any(c.column in (finding.columns or [c.column]) for c in entry.corrections)
            return bool(entry.decision or entry.group or mended) and not entry.changed

        entries = map(self._ledger.__getitem__, map(int, finding.positions))
        return len(finding.positions) == 0 or not all(map(settled, entries))

    def to_frame(self) -> pd.DataFrame:
        """Return `decision` and `note` for the reviewed rows, on the table's index."""
        rows = self.positions()
        columns = {"decision": self.decisions(rows), "note": self.notes(rows)}
        return pd.DataFrame(columns, index=self.table.frame.index[rows])

    def corrections(self) -> pd.DataFrame:
        """Return the log: `position`, `column`, `old`, `new` and `note`. None is a gap."""
        lines = [
            (row, c.column, c.old, c.new, c.note or self._ledger[row].note)
            for row, c in self._corrections()
        ]
        log = pd.DataFrame(
            lines, columns=["position", "column", "old", "new", "note"], dtype=object
        )
        return log.astype({"position": np.intp})

    def corrected_frame(self) -> pd.DataFrame:
        """Return a copy of `table.frame` with the corrections made."""
        cells = ((row, c.column, c.new) for row, c in self._corrections())
        return with_values(self.table.frame, cells)

    @property
    def unmatched(self) -> pd.DataFrame:
        """The decisions whose rows are not in this table. They are saved with the others.

        `row` and `position` are those in the table that each was made on, and `corrections` maps
        columns to new values.
        """
        lines = [
            (
                one.source.names[one.row],
                one.source.positions[one.row],
                one.entry.decision,
                one.entry.note,
                {c.column: c.new for c in one.entry.corrections},
            )
            for one in self._lost()
        ]
        return pd.DataFrame(lines, columns=["row", "position", "decision", "note", "corrections"])

    def _lost(self) -> list[Unmatched]:
        return [one for one in self._unmatched.values() if one.entry.is_personal]

    def _entries(self, positions: ArrayLike) -> Iterator[tuple[int, Entry]]:
        return ((row, self._ledger[row]) for row in self.table.checked(positions).tolist())

    def _corrections(self, positions: ArrayLike | None = None) -> Iterator[tuple[int, Correction]]:
        if positions is None:
            positions = self._ledger.where(lambda entry: entry.corrections)
        for row, entry in self._entries(positions):
            yield from ((row, c) for c in entry.in_force if c.column in self.table.parsed)


def check_decision(decision: str | None) -> None:
    """Refuse anything but a decision or None."""
    if decision is not None and decision not in DECISIONS:
        raise ValueError(f"decision must be one of {DECISIONS} or None, not {decision!r}.")
