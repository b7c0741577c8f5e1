"""Files that come from the browser."""

from typing import Any

from ...datasets import load_penguins
from ...reading import SUFFIXES, TableFile
from ...tables import prepare
from ..runtime import LiveHtml, Scheduler, View, button, file_input, menu, tag
from ..state import ExplorerState
from .opener import OpeningState

TABLE_FILES = ",".join(SUFFIXES)


class _Uploader(View[ExplorerState]):
    """Takes files from the browser, and shows how much of a large one has arrived."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._refused = False
        self._show_upload = state.progress_of(self._refuse)
        actions: dict[str, Any] = {
            "open": self._open,
            "load": self._load_review,
            "receiving": self._receiving,
            "example": lambda _: state.open(prepare(load_penguins())),
        }
        self.widget = LiveHtml(scheduler, actions=actions)

    def _receiving(self, share: float) -> None:
        if share == 0:
            self._refused = False
        elif not self._refused:
            self._show_upload("Uploading", share)

    def _refuse(self) -> None:
        self._refused = True
        self._show_upload(None, 1.0)

    def _open(self, name: str, content: bytes) -> None:
        self._show_upload(None, 1.0)
        if not self._refused:
            self.state.part(OpeningState).wanted = TableFile(content, name)

    def _load_review(self, _: str, content: bytes) -> None:
        self._show_upload(None, 1.0)
        if not self._refused:
            self.state.review.restore(content)
            self.state.error = ""


class OpenMenu(_Uploader):
    """Another table, or a saved review."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.follow("opened", self._redraw)

    def _redraw(self) -> None:
        items = [
            file_input(
                "Another table…", "open", TABLE_FILES, "Upload a CSV, Excel or Parquet file"
            ),
            file_input("A saved review…", "load", ".json", "Upload decisions made on this table"),
        ]
        shown = menu("Open", "Upload a table or a review", items)
        self.widget.show(shown if self.state.has_table else None)


class UploadPrompt(_Uploader):
    """What an explorer with no table shows."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        choose = file_input("Choose a file…", "open", TABLE_FILES, "Upload a table", ".nbo-button")
        example = button("Try the penguins", "example", tooltip="Open 344 measured penguins")
        self.widget.show(
            tag(
                "div.nbo-drop",
                tag("strong", "Drop a table here"),
                tag("span.nbo-faint", "CSV, TSV, Excel or Parquet, with one row for each case"),
                tag("div.nbo-row", choose, example),
            )
        )
