"""Tables and reviews that come from the caller or from the browser."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from traitlets import Instance

from ..datasets import load_penguins
from ..messages.wording import count
from ..reading import SUFFIXES, with_options
from ..reading.numbers import AmbiguousNumbers
from ..tables import Table, TableFile, prepare
from .runtime import LiveHtml, Rule, Scheduler, State, View, button, file_input, menu, tag
from .state import ExplorerState, Question

TABLE_FILES = ",".join(SUFFIXES)


def read_data(
    data: Any,
    columns: Iterable[Hashable] | None,
    truth: Hashable | None,
    reading: Mapping[str, Any],
) -> Table:
    """Return the table that the caller of `explore` passed."""
    return prepare(with_options(data, **reading), columns, exclude=[] if truth is None else [truth])


class OpeningState(State):
    """What the user has handed over."""

    upload = Instance(TableFile, allow_none=True, help="A file that is waiting to be read.")


class Opener(Rule[ExplorerState]):
    """Reads an upload in the background. If it cannot be read, the present table stays."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(OpeningState)
        super().__init__(state, scheduler, self.own)
        self._lane = self.lane(on_progress=state.progress_of(lambda: self._lane.cancel()))
        self.watch("upload", self._read)

    def _read(self) -> None:
        file, self.own.upload = self.own.upload, None
        if file is not None:
            self._lane.submit(lambda: prepare(file), self._offer, partial(self._ask_or_fail, file))

    def _ask_or_fail(self, file: TableFile, error: Exception) -> None:
        if not isinstance(error, AmbiguousNumbers):
            self.scheduler.on_error(error)
            return
        marks = {"Decimal point (1.5)": ".", "Decimal comma (1,5)": ","}
        answers = {
            label: partial(setattr, self.own, "upload", replace(file, decimal=mark))
            for label, mark in marks.items()
        }
        self.state.question = Question(f"{error.cause} Which is the decimal mark?", answers)

    def _offer(self, table: Table) -> None:
        state = self.state
        if decided := len(state.review.positions()) if state.has_table else 0:
            state.question = Question(
                f"Opening another table leaves behind your decisions on {count(decided, 'row')}.",
                {"Open without them": partial(state.open, table)},
            )
        else:
            state.open(table)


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
            self.state.part(OpeningState).upload = TableFile(content, name)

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
