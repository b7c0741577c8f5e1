"""Keep uploads, and the options chosen for a file, so that they open again by themselves."""

import json
from dataclasses import replace
from typing import Any

from ...datasets import load_penguins
from ...reading import TableFile
from ...tables import prepare
from ..opening.opener import OpeningState
from ..review_state import ReviewingState
from ..runtime import BrowserStore, Kept, Rule, Scheduler
from ..session import is_example
from ..state import ExplorerState

# A larger file is uploaded again by hand, and its review then comes back.
MAX_UPLOAD_BYTES = 50_000_000


class FileKeeper(Rule[ExplorerState]):
    """An upload comes back only to a call that has no data, and only if it was worked on."""

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, store: BrowserStore, cell: list[str]
    ) -> None:
        self.own, self._opening = state.part(ReviewingState), state.part(OpeningState)
        super().__init__(state, scheduler, self._opening)
        self._passed: TableFile | None = None
        self._has_data = self._is_reopening = self._is_kept = False
        self._shelf = store.shelf("file", cell, self._file_content, self._take_file)
        self.watch("draft", self._note_the_call)
        self.watch("opened", self._begin)

    def keep(self) -> None:
        """Hear that the table on show is being worked on."""
        if not self._is_kept:
            self._is_kept = True
            self._shelf.save()

    def _note_the_call(self) -> None:
        if not self.scheduler.in_gesture and self._opening.passed and not self._has_data:
            self._has_data, self._passed = True, self._opening.passed[0]

    def _begin(self) -> None:
        file = self.state.review.table.origin
        if not (self.scheduler.in_gesture or self._has_data):
            self._has_data, self._passed = True, file
        elif not self._is_reopening:
            (self._shelf.save if self._is_the_passed_file(file) else self._shelf.forget)()
        self._is_kept, self._is_reopening = self._has_data or self._is_reopening, False

    def _is_the_passed_file(self, file: TableFile | None) -> bool:
        return bool(file and self._passed and not file.is_upload and file.path == self._passed.path)

    def _file_content(self) -> bytes:
        table = self.state.review.table
        if (file := table.origin) and self._passed and self._is_the_passed_file(file):
            return _packed({"passed": [file.path, self._passed.options], "options": file.options})
        return _packed_upload(file) or _packed({"example": is_example(table)})

    def _take_file(self, kept: Kept) -> bool:
        (about, upload), state, passed = _unpacked(kept.content), self.state, self._passed
        is_untouched = state.opened <= self._has_data and not self._is_reopening
        if kept.base is not None or not is_untouched:
            return True
        if passed and about.get("passed") == [passed.path, passed.options]:
            if (file := replace(passed, **about["options"])) != passed and not self.own.in_file:
                self._is_reopening, self._opening.wanted = True, file
        elif upload and not self._has_data:
            self._is_reopening, self._opening.wanted = True, upload
        elif about.get("example") and not self._has_data:
            self._is_reopening = True
            state.open(prepare(load_penguins()))
        return True


class ReferenceKeeper(Rule[ExplorerState]):
    """A trusted table that was uploaded comes back to the same cell, for the same columns."""

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, store: BrowserStore, cell: list[str]
    ) -> None:
        super().__init__(state, scheduler)
        self._store, self._cell = store, cell
        self._kept: Any = None
        self.watch("opened", self._begin)
        self.watch("reference", self._save)

    def _begin(self) -> None:
        tags = [json.dumps([self._cell, list(self.state.review.table.frame.columns)])]
        self._store.shelf("reference", tags, lambda: _packed_upload(self._kept), self._take)

    def _save(self) -> None:
        shelf, reference = self._store.shelves.get("reference"), self.state.reference
        if shelf and self.scheduler.in_gesture and reference is not self._kept:
            self._kept = reference
            shelf.save()

    def _take(self, kept: Kept) -> bool:
        if kept.base is None and self.state.reference is None:
            self._kept = self.state.reference = _unpacked(kept.content)[1]
        return True


def _packed(about: dict[str, Any], content: bytes = b"") -> bytes:
    return json.dumps(about, default=int).encode() + b"\n" + content


def _packed_upload(file: Any) -> bytes:
    """Return an upload after a line that describes it, or nothing for any other table."""
    content = file.source if isinstance(file, TableFile) else None
    if not isinstance(content, bytes) or len(content) > MAX_UPLOAD_BYTES:
        return b""
    return _packed({"upload": file.name, "options": file.options}, content)


def _unpacked(packed: bytes) -> tuple[dict[str, Any], TableFile | None]:
    line, _, content = packed.partition(b"\n")
    about = json.loads(line)
    return about, TableFile(content, about["upload"], **about["options"]) if content else None
