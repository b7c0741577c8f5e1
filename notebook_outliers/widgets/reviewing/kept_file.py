"""Keep an upload, or the options chosen for a file, so that its table opens again by itself."""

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
        self.watch("review", self._begin)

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
        """Return a line of JSON, and after it the bytes of an upload."""
        table = self.state.review.table
        about: dict[str, Any] = {"example": is_example(table)}
        content = b""
        if (file := table.origin) and self._passed and self._is_the_passed_file(file):
            about = {"passed": [file.path, self._passed.options], "options": file.options}
        elif file and isinstance(file.source, bytes) and len(file.source) <= MAX_UPLOAD_BYTES:
            about, content = {"upload": file.name, "options": file.options}, file.source
        return json.dumps(about, default=int).encode() + b"\n" + content

    def _take_file(self, kept: Kept) -> bool:
        line, _, content = kept.content.partition(b"\n")
        about, state, passed = json.loads(line), self.state, self._passed
        is_untouched = state.opened <= self._has_data and not self._is_reopening
        if kept.base is not None or not is_untouched:
            return True
        if passed and about.get("passed") == [passed.path, passed.options]:
            if (file := replace(passed, **about["options"])) != passed and not self.own.in_file:
                self._is_reopening, self._opening.wanted = True, file
        elif "upload" in about and not self._has_data:
            self._is_reopening = True
            self._opening.wanted = TableFile(content, about["upload"], **about["options"])
        elif about.get("example") and not self._has_data:
            self._is_reopening = True
            state.open(prepare(load_penguins()))
        return True
