"""What a review holds for one row, and how two versions of it are merged."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

DECISIONS = ("keep", "reject", "unsure")

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Correction(NamedTuple):
    """A new value for one cell. None is a gap.

    It is `superseded`, and no longer applied, once the table has a third value in that cell.
    """

    column: str
    old: Any
    new: Any
    note: str = ""
    superseded: bool = False


class Entry(NamedTuple):
    """All that was decided about one row.

    `group` is "flag" or "keep" where a person gave that verdict on the row's whole group.
    `changed` says that the row's cells changed after the decision.
    """

    decision: str = ""
    note: str = ""
    corrections: tuple[Correction, ...] = ()
    group: str = ""
    changed: bool = False

    @property
    def in_force(self) -> list[Correction]:
        """The corrections that are applied."""
        return [correction for correction in self.corrections if not correction.superseded]

    @property
    def is_personal(self) -> bool:
        """Whether it says anything about the row itself, and not only about its group."""
        return bool(self.decision or self.note or self.corrections)

    @property
    def is_dropped(self) -> bool:
        """Whether the cleaned table lacks the row. One that changed since may be right by now."""
        if self.changed:
            return False
        if self.decision or self.corrections:
            return self.decision == "reject"
        return self.group == "flag"

    def looked_at(self) -> "Entry":
        """Return the entry once a person has seen the row as it is now."""
        if not self.changed:
            return self
        return self._replace(corrections=tuple(self.in_force), changed=False)

    def with_correction(self, correction: Correction) -> "Entry":
        """Return the entry with this correction in place of any other of the same cell."""
        others = [other for other in self.corrections if other.column != correction.column]
        return self._replace(corrections=tuple(sorted([*others, correction], key=_column)))


BLANK = Entry()


def _column(correction: Correction) -> str:
    return correction.column


def merged_value(base: _Value, ours: _Value, theirs: _Value) -> _Value:
    """Take their value where we left `base` alone. Where both sides moved, ours is the newer."""
    return theirs if ours == base else ours


def merged_mapping(
    base: Mapping[_Key, _Value], ours: Mapping[_Key, _Value], theirs: Mapping[_Key, _Value]
) -> dict[_Key, _Value]:
    """Merge two descendants of `base` key by key, removals included."""
    merged = {}
    for key in {**ours, **theirs}:
        side = theirs if (key in ours, ours.get(key)) == (key in base, base.get(key)) else ours
        if key in side:
            merged[key] = side[key]
    return merged


def merged_entry(base: Entry, ours: Entry, theirs: Entry) -> Entry:
    """Merge two descendants of `base`, so that a note from one joins a decision from the other."""
    if ours == base or theirs in (base, ours):
        return merged_value(base, ours, theirs)
    by_column = ({c.column: c for c in entry.corrections} for entry in (base, ours, theirs))
    merged = Entry(
        merged_value(base.decision, ours.decision, theirs.decision),
        merged_value(base.note, ours.note, theirs.note),
        tuple(sorted(merged_mapping(*by_column).values(), key=_column)),
        merged_value(base.group, ours.group, theirs.group),
    )
    # A decision of ours on the row as it is now needs no new look, whatever they had seen.
    fresh = ours.decision and not ours.changed
    return merged if fresh else merged._replace(changed=ours.changed or theirs.changed)
