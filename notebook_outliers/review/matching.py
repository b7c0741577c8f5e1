"""Find the rows of a saved review in a table that may have been sorted, extended, cut or edited."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats, Ints, Mask
from .digests import value_digests
from .entries import Entry
from .fingerprint import Fingerprint, RowRecords

NOWHERE = -1
# Where more rows than this have a twin, rows of an unrelated table may agree by chance too.
_MANY_TWINS = 0.1
# Any two tables may have a row or two in common.
_LEAST_OVERLAP = 0.01


class Followed(NamedTuple):
    """The `entries` that found their rows, by position, and the saved rows that found none.

    Where the tables have too little in common, `unrelated` says how, and nothing is found.
    """

    entries: dict[int, Entry]
    lost: Ints
    by: str
    unrelated: str = ""


class _Sighting(NamedTuple):
    """For each saved row: how many rows here look like it, and the first of those."""

    counts: Ints
    first: Ints

    def sole(self, allowed: Mask) -> Ints:
        return np.where(allowed & (self.counts == 1), self.first, NOWHERE)


def follow(saved: RowRecords, here: Fingerprint) -> Followed:
    """Return where the entries of `saved` belong. In any doubt a row is left unmatched."""
    held = np.flatnonzero([entry.is_personal or bool(entry.group) for entry in saved.entries])
    if saved.table.sha256 == here.record.sha256 and saved.table.columns == here.record.columns:
        positions = saved.positions.tolist()
        entries = {positions[row]: saved.entries[row] for row in held.tolist()}
        return Followed(entries, held[:0], "position")
    columns = [name for name in saved.table.content if name in here.columns]
    if 2 * len(columns) < len(saved.table.content) or not columns:
        return Followed({}, held, "", "it had other columns")
    search = _Search(saved, here, columns, saved.table.key)
    if search.is_relabelled():
        columns = [name for name in columns if name != saved.table.key]
        search = _Search(saved, here, columns, None)
    targets = search.by_key() if search.key_holds else search.by_content()
    if not search.is_related(targets):
        return Followed({}, held, "", "it had other rows")
    claims = Counter(targets[held].tolist())
    found = np.array([t != NOWHERE and claims[t] == 1 for t in targets[held].tolist()], dtype=bool)
    entries = _as_of_now(saved.take(held[found]), here, targets[held[found]], columns)
    by = str(saved.table.key) if search.key_holds else "content"
    return Followed(entries, held[~found], by)


class _Search:
    """The evidence on where each saved row is now. `columns` are those that both tables have."""

    def __init__(
        self, saved: RowRecords, here: Fingerprint, columns: list[str], key: str | None
    ) -> None:
        self.saved, self.here, self.columns = saved, here, columns
        self.alike = self._sight(columns)
        self.is_single = saved.twins == 1
        self.named = self._sight([key]) if key is not None and key in here.columns else None
        self.may_be_renumbered = bool(
            key in here.columns and saved.table.counting and here.counts_rows(str(key))
        )
        self.key_holds = self.named is not None and self._key_holds(self.named)

    def _sight(self, columns: Sequence[str]) -> _Sighting:
        owners, digests = self.saved.guises(columns)
        index = self.here.index(columns)
        seen = index.counts(digests)
        counts = np.zeros(len(self.saved), dtype=np.intp)
        np.add.at(counts, owners, seen)
        first = np.full(len(self.saved), NOWHERE)
        first[owners[seen > 0]] = index.nth(digests[seen > 0])
        return _Sighting(counts, first)

    def _agreement(self, targets: Ints) -> Floats:
        """Return the share of each saved row's cells that its target has, and 0 with no target."""
        rows = np.flatnonzero(targets != NOWHERE)
        shares = np.zeros(len(targets))
        same = _same_cells(self.saved.take(rows), self.here, targets[rows], self.columns)
        shares[rows] = same.mean(axis=1)
        return shares

    def _any_moved(self, agreement: Floats) -> bool:
        """Whether some row is not at its target although it is still in the table."""
        elsewhere = self.alike.counts >= self.saved.twins
        return bool((elsewhere & (agreement < 1)).any())

    def _key_holds(self, named: _Sighting) -> bool:
        """Row numbers that were dealt anew point to other rows, and a new kind of key to none."""
        targets = named.sole(~self.saved.shares_key)
        if not self.may_be_renumbered:
            return bool((targets != NOWHERE).any())
        agreement = self._agreement(targets)
        mostly = 2 * np.count_nonzero(agreement == 1) > np.count_nonzero(targets != NOWHERE)
        return bool(mostly and not self._any_moved(agreement))

    def is_relabelled(self) -> bool:
        """Whether most rows are here under other names, as with a new index or new IDs."""
        others = [name for name in self.columns if name != self.saved.table.key]
        if not others or others == self.columns or (self.alike.counts > 0).mean() >= 0.5:
            return False
        return bool((self._sight(others).counts == 1).mean() > 0.5)

    def by_key(self) -> Ints:
        assert self.named is not None
        targets = self.named.sole(~self.saved.shares_key)
        if self.may_be_renumbered:
            # A row that was cut leaves its number to the next, and the last row shows that.
            agreement = self._agreement(targets)
            edited = (agreement >= 0.5) | (len(self.columns) < 4)
            return np.where((agreement == 1) | (edited & (agreement[-1] == 1)), targets, NOWHERE)
        if self.saved.table.counting:
            return targets
        # Rows that share a key, then or now, are told apart by the rest of their cells.
        return np.where(targets == NOWHERE, self.by_content(allow_edits=False), targets)

    def by_content(self, allow_edits: bool = True) -> Ints:
        saved = self.saved
        own = np.where(saved.positions < len(self.here.table), saved.positions, NOWHERE)
        agreement = self._agreement(own)
        in_place = agreement == 1
        # The last row of the saved table is always recorded, and any cut above it moves it.
        if in_place[-1] and in_place.mean() > 0.5 and not self._any_moved(agreement):
            edited = allow_edits & (agreement >= 0.5)
            return np.where(in_place | edited, own, NOWHERE)
        if not self._columns_suffice():
            return np.full(len(saved), NOWHERE)
        return np.where(self.is_single, self.alike.sole(self.is_single), self._among_twins())

    def _columns_suffice(self) -> bool:
        """Without some of the saved columns, rows that differed only there look the same."""
        if len(self.columns) == len(self.saved.table.content):
            return True
        return bool((self.alike.counts > self.saved.twins).mean() <= _MANY_TWINS)

    def _among_twins(self) -> Ints:
        """Identical rows that were all decided alike need not be told apart."""
        saved = self.saved
        digests = saved.guises(self.columns)[1][: len(saved)]
        rows = pd.DataFrame({"digest": digests, "entry": pd.factorize(pd.Series(saved.entries))[0]})
        peers = rows.groupby(["digest", "entry"])["entry"]
        index, turn = self.here.index(self.columns), peers.cumcount().to_numpy()
        unanimous = (peers.transform("size").to_numpy() == saved.twins) & (
            self.alike.counts <= saved.twins
        )
        return np.where(
            unanimous & (turn < index.counts(digests)), index.nth(digests, turn), NOWHERE
        )

    def is_related(self, targets: Ints) -> bool:
        shares = self._agreement(targets)[targets != NOWHERE]
        if self.key_holds and len(shares) and np.median(shares) >= 0.5:
            return True
        seen, remaining = self.alike.counts > 0, len(self.here.table) / self.saved.table.rows
        # Rows that are mostly gaps look alike in any table.
        filled = (self.saved.cells != 0).mean(axis=1)
        telling = filled > np.median(filled) / 2
        if self.is_single.mean() >= 1 - _MANY_TWINS or not self.is_single.any():
            needed = _LEAST_OVERLAP
        else:
            needed, telling = 0.5, telling & self.is_single
        return bool(telling.any() and seen[telling].mean() > needed * min(remaining, 1.0))


def _same_cells(saved: RowRecords, here: Fingerprint, targets: Ints, columns: list[str]) -> Mask:
    """Compare cells, where one that is corrected may have its old value or its new one."""
    now = here.cells(targets, columns)
    same = now == saved.cells[:, [saved.table.columns.index(name) for name in columns]]
    places = {name: j for j, name in enumerate(columns)}
    corrected = [
        (row, places[correction.column], value)
        for row, entry in enumerate(saved.entries)
        for correction in entry.corrections
        if correction.column in places
        for value in (correction.old, correction.new)
    ]
    if corrected:
        rows, across, values = map(list, zip(*corrected, strict=True))
        np.logical_or.at(same, (rows, across), now[rows, across] == value_digests(values))
    return same


def _as_of_now(
    saved: RowRecords, here: Fingerprint, targets: Ints, columns: list[str]
) -> dict[int, Entry]:
    """Mark the rows that changed, and set aside the corrections of cells that changed."""
    same = _same_cells(saved, here, targets, columns)
    touched = set(np.flatnonzero(~same.all(axis=1)).tolist())
    entries = {}
    for row, (target, entry) in enumerate(zip(targets.tolist(), saved.entries, strict=True)):
        if row in touched:
            edited = {columns[j] for j in np.flatnonzero(~same[row])}
            corrections = tuple(
                c._replace(superseded=True) if c.column in edited else c for c in entry.corrections
            )
            entry = entry._replace(corrections=corrections, changed=True)
        entries[target] = entry
    return entries
