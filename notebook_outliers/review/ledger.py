"""The entries of a review by position, with their tallies and their history."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from .._numeric.arrays import Ints
from .entries import BLANK, Entry

UNDO_STEPS = 200
_REMEMBERED_WRITES = 16

_Step = Mapping[int, Entry]


class Ledger:
    """An edit costs in proportion to the rows that it touches, however long the table is.

    `tally` counts rows under each decision, "reviewed" and "changed", and cells under "corrected".
    """

    def __init__(self, entries: Mapping[int, Entry] | None = None) -> None:
        self.entries: dict[int, Entry] = {}
        self.tally: Counter[str] = Counter()
        self.done: deque[_Step] = deque(maxlen=UNDO_STEPS)
        self.undone: deque[_Step] = deque(maxlen=UNDO_STEPS)
        self.n_writes = 0
        self.written: deque[Ints] = deque(maxlen=_REMEMBERED_WRITES)
        self.write(entries or {})

    def __getitem__(self, position: int) -> Entry:
        return self.entries.get(position, BLANK)

    def __copy__(self) -> "Ledger":
        twin = Ledger(self.entries)
        twin.done, twin.undone = self.done.copy(), self.undone.copy()
        return twin

    def where(self, holds: Callable[[Entry], object]) -> Ints:
        """Return the sorted positions of the entries for which `holds` is true."""
        # The copy lets an export read on another thread while decisions go on.
        found = (position for position, entry in self.entries.copy().items() if holds(entry))
        return np.sort(np.fromiter(found, dtype=np.intp))

    def edited(self, positions: Iterable[int], edit: Callable[[Entry], Entry]) -> dict[int, Entry]:
        """Return what `edit` makes of these rows. Rows that shared an entry go on sharing one."""
        results: dict[int, Entry] = {}
        step = {}
        for position in positions:
            entry = self[position]
            if id(entry) not in results:
                results[id(entry)] = edit(entry)
            step[position] = results[id(entry)]
        return step

    def write(self, step: _Step) -> dict[int, Entry]:
        """Set entries outside the history, and return what they held before."""
        self.n_writes += 1
        self.written.append(np.fromiter(step, np.intp, len(step)))
        before = {}
        for position, entry in step.items():
            before[position] = old = self[position]
            for name in _tallied(old):
                self.tally[name] -= 1
            for name in _tallied(entry):
                self.tally[name] += 1
            if entry.is_personal or entry.group:
                self.entries[position] = entry
            else:
                self.entries.pop(position, None)
        return before

    def commit(self, step: _Step) -> None:
        """Set entries as one step that `undo` takes back."""
        self.done.append(self.write(step))
        self.undone.clear()

    def undo(self) -> bool:
        return self._move(self.done, self.undone)

    def redo(self) -> bool:
        return self._move(self.undone, self.done)

    def _move(self, source: deque[_Step], target: deque[_Step]) -> bool:
        if not source:
            return False
        # Verdicts on groups go with the settings, which have no history.
        step = {
            position: entry if entry.group == group else entry._replace(group=group)
            for position, entry in source.pop().items()
            for group in [self[position].group]
        }
        target.append(self.write(step))
        return True


def _tallied(entry: Entry) -> Iterator[str]:
    if entry.is_personal:
        yield "reviewed"
    if entry.decision:
        yield entry.decision
    if entry.changed and entry.is_personal:
        yield "changed"
    if entry.corrections:
        yield from ["corrected"] * len(entry.in_force)
