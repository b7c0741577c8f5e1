"""All that a review holds, as it comes from a file, goes to one, and merges with another's."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._numeric.arrays import Ints
from ..messages.remedies import Refusal, Remedy
from ..messages.wording import count, listing
from . import document, version_1
from .entries import BLANK, Entry, merged_entry, merged_mapping
from .fingerprint import SAMPLE_ROWS, Fingerprint, RowRecords
from .matching import follow

_BLOCK_CELLS = 100_000


class UnrelatedTable(Refusal):
    """Raised for a review that has no row in common with the table."""


@dataclass(frozen=True)
class Unmatched:
    """An entry whose row is not in the table, and the record by which that row may yet be found."""

    entry: Entry
    source: RowRecords = field(compare=False)
    row: int = field(compare=False)


class Matched(NamedTuple):
    """How a saved review met a table: numbers of rows, and what they were matched `by`."""

    rows: int
    changed: int
    unmatched: int
    by: str

    def __str__(self) -> str:
        how = "" if self.by == "position" else f", matched by {self.by}"
        sentences = [f"Restored the decisions on {count(self.rows, 'row')}{how}."]
        if self.changed:
            sentences.append(
                f"{count(self.changed, 'row')} changed since, and should be seen again."
            )
        if self.unmatched:
            sentences.append(f"Those on {count(self.unmatched, 'row')} not found here are kept.")
        return " ".join(sentences)


class Holdings(NamedTuple):
    """Entries by position, those with no row by their table's digest and position, and settings."""

    entries: Mapping[int, Entry]
    unmatched: Mapping[tuple[str, int], Unmatched]
    settings: Mapping[str, Any]


NOTHING = Holdings({}, {}, {})


def merged(base: Holdings, ours: Holdings, theirs: Holdings) -> Holdings:
    """Merge two descendants of `base`. Its `entries` are only those that differ from ours."""
    entries = {}
    for position in {*base.entries, *theirs.entries}:
        versions = [side.entries.get(position, BLANK) for side in (base, ours, theirs)]
        if (entry := merged_entry(*versions)) != versions[1]:
            entries[position] = entry
    return Holdings(
        entries,
        merged_mapping(base.unmatched, ours.unmatched, theirs.unmatched),
        merged_mapping(base.settings, ours.settings, theirs.settings),
    )


def placed(
    saved: document.Document | document.FirstVersion, here: Fingerprint
) -> tuple[Holdings, Matched]:
    """Return what a file holds, with its rows found in the table at hand."""
    if isinstance(saved, document.FirstVersion):
        now = _first_version_rows(saved.table, here).tolist()
        entries = {now[then]: entry for then, entry in saved.entries.items() if now[then] >= 0}
        return Holdings(entries, {}, {}), Matched(len(entries), 0, 0, "position")
    outcomes = [follow(part, here) for part in saved.parts]
    if all(outcome.unrelated for outcome in outcomes):
        raise _another_table(outcomes[0].unrelated, "open the table that it was made on")
    entries, unmatched = dict(outcomes[0].entries), {}
    for part, outcome in zip(saved.parts, outcomes, strict=True):
        for position, entry in outcome.entries.items():
            entries[position] = merged_entry(BLANK, entries.get(position, BLANK), entry)
        for row in outcome.lost.tolist():
            place = part.table.sha256, int(part.positions[row])
            unmatched[place] = Unmatched(part.entries[row], part, row)
    personal = [entry for entry in entries.values() if entry.is_personal]
    matched = Matched(
        len(personal),
        sum(entry.changed for entry in personal),
        sum(one.entry.is_personal for one in unmatched.values()),
        next(outcome.by for outcome in outcomes if not outcome.unrelated),
    )
    return Holdings(entries, unmatched, saved.settings), matched


def _another_table(cause: str, advice: str) -> UnrelatedTable:
    return UnrelatedTable(f"This review belongs to another table: {cause}.", Remedy(advice))


def _first_version_rows(saved: dict[str, Any], here: Fingerprint) -> Ints:
    if (positions := version_1.positions_now(saved, here.table)) is not None:
        return positions
    if saved["rows"] != len(here.table):
        cause = f"it had {count(saved['rows'], 'row')}, and this one has {len(here.table):,}"
    elif changed := sorted(set(saved["columns"]) ^ set(here.table.frame.columns)):
        cause = f"they differ in the columns {listing(changed)}"
    else:
        cause = "its values, or the order of its rows or columns, were different"
    advice = (
        "open it on the table that it was made on and save it again, so that it can follow rows"
    )
    raise _another_table(cause, advice)


def as_file(holdings: Holdings, here: Fingerprint, n_sampled: int = SAMPLE_ROWS) -> bytes:
    """Return the content of a review file."""
    positions = np.sort(np.fromiter(holdings.entries, dtype=np.intp))
    size = _BLOCK_CELLS // len(here.columns) + 1
    blocks = (
        here.describe(positions[start : start + size], holdings.entries)
        for start in range(0, len(positions), size)
    )
    sample = here.sample(n_sampled)
    sample = sample.take(np.flatnonzero(~np.isin(sample.positions, positions)))
    return document.written(blocks, sample, _unmatched_parts(holdings), holdings.settings)


def _unmatched_parts(holdings: Holdings) -> Iterator[RowRecords]:
    """Each earlier table keeps a sample beside its lost rows, to be matched as at first."""
    lost: dict[RowRecords, dict[int, Entry]] = defaultdict(dict)
    for one in holdings.unmatched.values():
        lost[one.source][one.row] = one.entry
    for source, entries in lost.items():
        spread = np.linspace(0, len(source) - 1, 2 * SAMPLE_ROWS).astype(np.intp)
        rows = np.union1d(spread, list(entries))
        yield replace(source.take(rows), entries=[entries.get(row, BLANK) for row in rows.tolist()])
