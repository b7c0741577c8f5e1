"""A person's decisions on rows, with undo, and the file that keeps them."""

import hashlib
import json
import os
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._numeric.arrays import Floats, Ints
from ..messages.wording import count, listing
from ..reading.saving import Destination, deliver
from ..reading.sources import local_path
from ..tables import Table, prepare
from ..tables.interpretation import interpret

DECISIONS = ("keep", "reject", "unsure")
FORMAT = "notebook-outliers-review"
VERSION = 1

_NAMES = np.array(["", *DECISIONS], dtype=object)
_UNDO_STEPS = 200


class _Change(NamedTuple):
    """What some rows held, or are to hold."""

    positions: Ints
    codes: Ints
    notes: dict[int, str]


class Review:
    """Decisions on the rows of one table. They belong to the rows, so they outlast any refit.

    Parameters
    ----------
    data : Report, Table, DataFrame, array or path
        The table under review.

    Examples
    --------
    >>> review = Review(report)
    >>> review.mark("reject", labels=[17, 40], note="Scale was not zeroed")
    >>> review.save("review.json")
    """

    def __init__(self, data: Any) -> None:
        table = getattr(data, "table", None)
        self.table: Table = table if isinstance(table, Table) else prepare(data)
        self._codes = np.zeros(len(self.table), dtype=np.int8)
        self._notes: dict[int, str] = {}
        self._undo: list[_Change] = []
        self._redo: list[_Change] = []

    def __repr__(self) -> str:
        return f"<Review: {self.summary}>"

    @property
    def counts(self) -> dict[str, int]:
        """The number of rows under each decision."""
        return dict(zip(DECISIONS, np.bincount(self._codes, minlength=4)[1:].tolist(), strict=True))

    @property
    def summary(self) -> str:
        """One line, such as "2 keep · 3 reject"."""
        return " · ".join(f"{n:,} {name}" for name, n in self.counts.items() if n) or "no decisions"

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo)

    def mark(
        self,
        decision: str | None,
        *,
        labels: Iterable[Hashable] | Hashable | None = None,
        positions: ArrayLike | None = None,
        note: str | None = None,
    ) -> None:
        """Decide on rows, as one step that `undo` takes back.

        Parameters
        ----------
        decision : {"keep", "reject", "unsure"} or None
            None clears the decision and its note.
        labels, positions
            The rows, by index label as in `.loc` or by position as in `.iloc`. Give one of them.
        note : str, optional
            Replaces the note on these rows. By default a row keeps the note that it has.
        """
        if decision is not None and decision not in DECISIONS:
            raise ValueError(f"decision must be one of {DECISIONS} or None, not {decision!r}.")
        rows = self._locate(labels, positions)
        if len(rows) == 0:
            return
        code = 0 if decision is None else DECISIONS.index(decision) + 1
        if note is None:
            notes = self._notes_of(rows) if code else {}
        else:
            notes = dict.fromkeys(rows.tolist(), str(note)) if note else {}
        self._commit(_Change(rows, np.full(len(rows), code, dtype=np.int8), notes))

    def undo(self) -> bool:
        """Take back the last step, and return whether there was one."""
        return self._move(self._undo, self._redo)

    def redo(self) -> bool:
        """Repeat the step last taken back, and return whether there was one."""
        return self._move(self._redo, self._undo)

    def decisions(self, positions: ArrayLike) -> list[str]:
        """Return the decision on each row, or "" where there is none."""
        return _NAMES[self._codes[self.table.checked(positions)]].tolist()

    def notes(self, positions: ArrayLike) -> list[str]:
        """Return the note on each row, or "" where there is none."""
        return [self._notes.get(row, "") for row in self.table.checked(positions).tolist()]

    def positions(self, decision: str | None = None) -> Ints:
        """Return the rows under one decision, or all that have a decision or a note."""
        if decision is not None:
            return np.flatnonzero(self._codes == DECISIONS.index(decision) + 1)
        return self._union(np.flatnonzero(self._codes), np.fromiter(self._notes, dtype=np.intp))

    def to_frame(self) -> pd.DataFrame:
        """Return `decision` and `note` for the reviewed rows, on the table's index."""
        rows = self.positions()
        columns = {"decision": self.decisions(rows), "note": self.notes(rows)}
        return pd.DataFrame(columns, index=self.table.frame.index[rows])

    def to_bytes(self) -> bytes:
        """Return the review as JSON."""
        rows = self.positions()
        entries = zip(
            rows.tolist(),
            self.table.row_names(rows),
            self.decisions(rows),
            self.notes(rows),
            strict=True,
        )
        document = {
            "format": FORMAT,
            "version": VERSION,
            "table": _identity(self.table),
            "decisions": [
                {"position": position, "row": name, "decision": decision or None, "note": note}
                for position, name, decision, note in entries
            ],
        }
        return json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"

    def save(self, path: Destination) -> None:
        """Write the review as JSON. A failed write leaves any earlier file whole."""
        deliver(self.to_bytes(), path)

    @classmethod
    def load(cls, source: Destination | bytes, data: Any) -> Self:
        """Return the review saved at a path, or given as bytes, for the table `data`."""
        review = cls(data)
        review.restore(source)
        review._undo.clear()
        return review

    def restore(self, source: Destination | bytes) -> None:
        """Replace the decisions by saved ones, as one step that `undo` takes back."""
        content = (
            local_path(source).read_bytes()
            if isinstance(source, str | os.PathLike)
            else bytes(source)
        )
        saved = _parse(content, self.table)
        rows = self._union(self.positions(), saved.positions)
        codes = np.zeros(len(rows), dtype=np.int8)
        codes[np.searchsorted(rows, saved.positions)] = saved.codes
        self._commit(_Change(rows, codes, saved.notes))

    def check_table(self, table: Table) -> None:
        """Refuse a table other than the one under review."""
        if table.source is not self.table.source:
            _check_identity(_identity(self.table), table)

    def _locate(self, labels: Any, positions: ArrayLike | None) -> Ints:
        if (labels is None) == (positions is None):
            raise TypeError("Name the rows with either labels=[...] or positions=[...].")
        if positions is not None:
            return self._union(self.table.checked(positions))
        index = self.table.frame.index
        single = isinstance(labels, str | tuple) or not isinstance(labels, Iterable)
        wanted = [labels] if single else list(labels)
        if absent := [repr(label) for label in wanted if label not in index]:
            raise KeyError(f"The table's index has no {listing(absent)}.")
        everything = pd.Series(np.arange(len(index)), index=index)
        return self._union(everything.loc[wanted].to_numpy())

    def _union(self, *positions: Ints) -> Ints:
        """Sort and merge through a mask, which is far quicker than `np.unique` on many rows."""
        chosen = np.zeros(len(self.table), dtype=bool)
        for rows in positions:
            chosen[rows] = True
        return np.flatnonzero(chosen)

    def _notes_of(self, rows: Ints) -> dict[int, str]:
        noted = np.fromiter(self._notes, dtype=np.intp)
        return {row: self._notes[row] for row in noted[np.isin(noted, rows)].tolist()}

    def _apply(self, change: _Change) -> _Change:
        """Make the change, and return the one that reverses it."""
        rows = change.positions
        before = _Change(rows, self._codes[rows], self._notes_of(rows))
        self._codes[rows] = change.codes
        for row in before.notes:
            del self._notes[row]
        self._notes.update(change.notes)
        return before

    def _commit(self, change: _Change) -> None:
        self._undo = [*self._undo[1 - _UNDO_STEPS :], self._apply(change)]
        self._redo.clear()

    def _move(self, source: list[_Change], target: list[_Change]) -> bool:
        if not source:
            return False
        target.append(self._apply(source.pop()))
        return True


def _identity(table: Table) -> dict[str, Any]:
    """Describe the cells and their order, whatever dtypes, index or columns in use carry them."""
    digest = hashlib.sha256()
    for name, column in table.parsed.items():
        if column.kind == "date" and table.frame[name].dtype.kind != "M":
            column = interpret(name, table.frame[name])
        # One reader parses ISO dates, and another leaves them as text.
        if column.spells_dates and str(column.cells.dropna().iloc[0])[4] == "-":
            column = column.on_request()
        if column.kind == "text":
            cells = column.cells.astype("string").fillna("")
            digest.update("\x1f".join(cells.tolist()).encode(errors="replace"))
        else:
            digest.update(_rounded(column.values()).astype("<f8").tobytes())
    return {"rows": len(table), "columns": list(table.parsed), "sha256": digest.hexdigest()}


def _rounded(values: Floats) -> Floats:
    """Keep 24 bits of each fraction, which forgives the last digits, where CSV readers differ."""
    fraction, exponent = np.frexp(values)
    short = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    kept = np.where((values == np.rint(values)) & (exponent < 53), values, short) + 0.0
    return np.where(np.isnan(values), np.nan, kept)


def _check_identity(saved: dict[str, Any], table: Table) -> None:
    present = _identity(table)
    if saved["rows"] != present["rows"]:
        cause = f"it had {count(saved['rows'], 'row')}, and this one has {present['rows']:,}"
    elif saved["columns"] != present["columns"]:
        changed = sorted(set(saved["columns"]) ^ set(present["columns"]))
        cause = f"they differ in the columns {listing(changed)}" if changed else "columns moved"
    elif saved["sha256"] != present["sha256"]:
        cause = "its values, or the order of its rows, were different"
    else:
        return
    raise ValueError(
        f"This review belongs to another table: {cause}. Open the table that it was made on."
    )


def _parse(content: bytes, table: Table) -> _Change:
    try:
        document = json.loads(content)
    except ValueError as error:
        raise ValueError(f"This is not a saved review: it is not JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'This is not a saved review: its "format" is not "{FORMAT}".')
    if document.get("version") != VERSION:
        raise ValueError(
            f"This review has format version {document.get('version')!r}, and this release reads "
            f"version {VERSION}. Upgrade notebook-outliers."
        )
    codes = {None: 0} | {name: code for code, name in enumerate(DECISIONS, start=1)}
    try:
        _check_identity(document["table"], table)
        entries = document["decisions"]
        return _Change(
            table.checked([entry["position"] for entry in entries]),
            np.array([codes[entry["decision"]] for entry in entries], dtype=np.int8),
            {entry["position"]: str(entry["note"]) for entry in entries if entry.get("note")},
        )
    except (KeyError, TypeError, IndexError) as error:
        raise ValueError(
            f"This review is damaged at {error}. Each entry needs a position in the table and a "
            f"decision, one of {listing(DECISIONS)}."
        ) from None
