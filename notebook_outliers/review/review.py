"""A person's decisions on a table, and the ways in which they are kept."""

import copy
import json
import os
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from ..assessment import Assessment
from ..reading.saving import Destination, deliver
from ..reading.sources import local_path
from ..tables import Table, prepare, with_cells
from . import document
from .editing import Editing
from .entries import BLANK
from .fingerprint import Fingerprint
from .holdings import NOTHING, Holdings, Matched, UnrelatedTable, as_file, merged, placed
from .reopening import as_then_opened, beside, file_settings
from .settings import judged_groups, settings_of
from .shared_file import SharedFile

Saved = Destination | bytes | Mapping[str, Any]

_SAMPLE_IN_CODE = 12


class Review(Editing):
    """Decisions and corrections on a table. They belong to the rows, so they outlast any refit.

    Parameters
    ----------
    data : Report, Table, DataFrame, array or path
        The table under review. It is never changed.

    Attributes
    ----------
    matched : Matched or None
        How the review that was loaded last met this table.

    Examples
    --------
    >>> review = Review(report)
    >>> review.mark("reject", labels=[17, 40], note="Scale was not zeroed")
    >>> review.correct(5, "body_mass_g", 3650, note="Entered in kilograms")
    >>> review.save("review.json")
    """

    def __init__(self, data: Any) -> None:
        table = getattr(data, "table", None)
        super().__init__(table if isinstance(table, Table) else prepare(data))
        self.matched: Matched | None = None
        self._settings: Mapping[str, Any] = file_settings(self.table)
        self._detach()
        if isinstance(data, Assessment):
            self.remember(settings_of(data, data.recipe), judged_groups(data))

    def _detach(self) -> None:
        self._fingerprint = Fingerprint(self.table)
        self._file: SharedFile | None = None
        self._last_saved: tuple[object, int] = (None, 0)
        self._watchers: list[Callable[[], None]] = []
        self._stand_ins: list[weakref.ref[Any]] = []

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the decisions and their history, and is tied to no file and no explorer."""
        kept = {name: vars(self)[name] for name in ("table", "matched", "_settings")}
        return kept | {"_ledger": copy.copy(self._ledger), "_unmatched": dict(self._unmatched)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._detach()

    @classmethod
    def load(cls, source: Saved, data: Any) -> Self:
        """Return the review saved at a path, or given as bytes, on the rows of `data`.

        The table may have been sorted, extended, cut or corrected. An unrelated one is refused.
        A file is read with the options that it had then, but for those given now.
        """
        saved = document.parsed(_content(source))
        review = cls(as_then_opened(data, saved))
        review._merge(saved)
        review._ledger.done.clear()
        return review

    @classmethod
    def open(cls, path: Destination, data: Any) -> Self:
        """Return the review at `path`, or a new one, and save every change to it there.

        Several reviews may be open on one file. Each takes in the others' work when it saves.
        """
        file = SharedFile(path)
        review = cls.load(content, data) if (content := file.read()) else cls(data)
        file.agree(content, review._holdings)
        review._file = file
        return review

    @classmethod
    def open_beside(cls, path: Destination, data: Any) -> Self:
        """Open the first of NAME-2, NAME-3 and so on beside `path` that is new, or is of `data`.

        This is for a table that has replaced the one whose review is at `path`.
        """
        number = 2
        while True:
            with suppress(UnrelatedTable):
                return cls.open(beside(local_path(path), str(number)), data)
            number += 1

    @property
    def path(self) -> Path | None:
        """The file that every change is saved to, if there is one."""
        return self._file.path if self._file else None

    @property
    def settings(self) -> dict[str, Any]:
        """The settings under which the decisions were made, as plain data."""
        return copy.deepcopy(dict(self._settings))

    def remember(
        self,
        settings: Mapping[str, Any],
        groups: Mapping[str, ArrayLike] | None = None,
        *,
        is_news: bool = True,
    ) -> None:
        """Record some settings, and perhaps the rows of the groups to "flag" and to "keep".

        What is not news is no cause to save, and waits for the next change.
        """
        wanted = {**self._settings, **json.loads(json.dumps(settings, allow_nan=False))}
        step = {}
        if groups is not None:
            verdicts = dict.fromkeys(self._ledger.where(lambda entry: entry.group).tolist(), "")
            for verdict, positions in groups.items():
                verdicts |= dict.fromkeys(self.table.checked(positions).tolist(), verdict)
            step = {
                row: self._ledger[row]._replace(group=verdict)
                for row, verdict in verdicts.items()
                if self._ledger[row].group != verdict
            }
        if step or wanted != self._settings:
            self._settings = wanted
            self._ledger.write(step)
            if is_news:
                self._announce()

    def restore(self, source: Saved) -> Matched:
        """Merge a saved review into this one, as one step that `undo` takes back.

        Where both have decided on a row, the decision made here stays. Saved settings replace
        these. The result says what was matched.
        """
        return self._merge(document.parsed(_content(source)))

    def catch_up(self, content: bytes, base: bytes | None = None) -> Matched:
        """Take in another copy of this review, outside the history that `undo` takes back.

        With the `base` that both grew from, whatever was removed there is removed here.
        """
        theirs, matched = placed(document.parsed(content), self._fingerprint)
        earlier = placed(document.parsed(base), self._fingerprint)[0] if base else NOTHING
        self._take_in(merged(earlier, self._holdings, theirs)._replace(settings=self._settings))
        self._announce()
        return matched

    def _merge(self, saved: document.Document | document.FirstVersion) -> Matched:
        theirs, self.matched = placed(saved, self._fingerprint)
        news = merged(NOTHING, self._holdings, theirs)
        if news.entries:
            self._ledger.commit(news.entries)
        self._unmatched = dict(news.unmatched)
        self._settings = {**self._settings, **theirs.settings, **file_settings(self.table)}
        self._announce()
        return self.matched

    def start_afresh(self) -> None:
        """Remove every decision, note and correction, as one step that `undo` takes back.

        Verdicts on groups and unmatched decisions go for good.
        """
        self._unmatched, self.matched = {}, None
        if self._ledger.entries:
            self._ledger.commit(dict.fromkeys(self._ledger.entries, BLANK))
        self._announce()

    def to_bytes(self) -> bytes:
        """Return the review as JSON."""
        # The copy lets another thread write the file while decisions go on.
        now = self._holdings._replace(entries=dict(self._ledger.entries))
        return as_file(now, self._fingerprint)

    def to_dict(self) -> dict[str, Any]:
        """Return a short form, without settings, for source code. `load` takes it too."""
        bare = self._holdings._replace(settings={})
        return json.loads(as_file(bare, self._fingerprint, _SAMPLE_IN_CODE))

    def blank(self) -> Self:
        """Return a review of the same table that holds nothing."""
        review = type(self)(self.table)
        review._fingerprint = self._fingerprint
        return review

    def corrected_table(self) -> Table:
        """Return the table with the corrections made, to give to `detect` for a second look.

        Errors that others hid can then come out, and this review still applies to the result.
        """
        if not self.n_corrected:
            return self.table
        table = with_cells(self.table, self.corrected_frame())
        self._stand_ins.append(weakref.ref(table.source))
        return table

    def save(self, path: Destination) -> None:
        """Write the review as JSON. A failed write leaves any earlier file whole."""
        if local_path(path).resolve() == self.path:
            self._last_saved = None, 0
            self._announce()
        else:
            deliver(self.to_bytes(), path)

    def on(self, table: Table) -> Self:
        """Return this review if `table` has its rows in their places, or else one that follows."""
        sources = [self.table.source, *(reference() for reference in self._stand_ins)]
        if any(table.source is source for source in sources):
            return self
        return self.load(self.to_bytes(), table)

    def watch(self, callback: Callable[[], None]) -> Callable[[], None]:
        """Call `callback` after every change, until the function that is returned is called."""
        self._watchers.append(callback)
        return lambda: self._watchers.remove(callback)

    @property
    def _holdings(self) -> Holdings:
        return Holdings(self._ledger.entries, self._unmatched, self._settings)

    def _take_in(self, news: Holdings) -> Holdings:
        self._ledger.write(news.entries)
        self._unmatched, self._settings = dict(news.unmatched), news.settings
        return self._holdings

    def _announce(self) -> None:
        try:
            if self._file:
                edited = self.edited_since(self._last_saved)
                self._file.save(self._holdings, edited, self._fingerprint, self._take_in)
                self._last_saved = self.edition
        finally:
            for callback in list(self._watchers):
                callback()


def _content(source: Saved) -> bytes:
    if isinstance(source, Mapping):
        return json.dumps(source).encode()
    return (
        local_path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source)
    )
