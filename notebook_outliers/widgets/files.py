"""Tables and reviews that come from the browser, and exports that go to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..datasets import load_penguins
from ..messages.wording import count
from ..reading.numbers import AmbiguousNumbers
from ..report import EXPORTS
from ..tables import Table, TableFile, prepare
from .axes import projection_of
from .fitting import Fitter
from .scheduling import Lane, Scheduler
from .state import ExplorerState, Question
from .view import View


class Files(View[ExplorerState]):
    """Reads and writes in the background. `download(name, content)` hands a file to the browser."""

    download: Callable[[str, bytes], None]

    def __init__(self, state: ExplorerState, scheduler: Scheduler, fitter: Fitter) -> None:
        super().__init__(state, scheduler)
        self._fitter = fitter
        self._lanes: dict[str, Lane] = {}
        self._refused = False
        self._show_upload = state.progress_of(self._refuse)

    def receiving(self, share: float) -> None:
        """Show how much of a large upload has arrived."""
        if share == 0:
            self._refused = False
        elif not self._refused:
            self._show_upload("Uploading", share)

    def open(self, name: str, content: bytes, **options: Any) -> None:
        """Explore an uploaded table. If it cannot be read, the present one stays."""
        self._show_upload(None, 1.0)
        if self._refused:
            return

        def ask_or_fail(error: Exception) -> None:
            if not isinstance(error, AmbiguousNumbers):
                self.scheduler.on_error(error)
                return
            # The rest of the message is advice for code.
            finding = str(error).partition(". Pass ")[0]
            marks = {"Decimal point (1.5)": ".", "Decimal comma (1,5)": ","}
            answers = {
                label: partial(self.open, name, content, decimal=m) for label, m in marks.items()
            }
            self.state.question = Question(f"{finding}. Which is the decimal mark?", answers)

        self._lane("open").submit(
            lambda: prepare(TableFile(content, name, **options)), self._offer, ask_or_fail
        )

    def open_example(self, _: str) -> None:
        """Explore the bundled penguins."""
        self._offer(prepare(load_penguins()))

    def load_review(self, _: str, content: bytes) -> None:
        """Take the decisions of an uploaded review, as a step that Undo takes back."""
        self._show_upload(None, 1.0)
        if not self._refused:
            self.state.review.restore(content)
            self.state.error = ""

    def export(self, key: str) -> None:
        """Download one of `EXPORTS`. The figure has the axes that are on show."""
        self._fitter.settle()
        state, export = self.state, EXPORTS[key]
        make = partial(export.make, state.result, state.review)
        if key == "png":
            make = partial(state.result.to_png, x=projection_of(state.result, state))
        self._lane(key).submit(make, partial(self.download, export.file_name))

    def _refuse(self) -> None:
        self._refused = True
        self._show_upload(None, 1.0)

    def _lane(self, purpose: str) -> Lane:
        """Each kind of file has its own lane, so that asking for one never drops another."""
        if purpose not in self._lanes:
            show = self.state.progress_of(lambda: self._lanes[purpose].cancel())
            self._lanes[purpose] = self.lane(on_progress=show)
        return self._lanes[purpose]

    def _offer(self, table: Table) -> None:
        def take() -> None:
            self.state.error = ""
            self._fitter.open(table, background=True)

        def save_and_take() -> None:
            self.download(EXPORTS["review"].file_name, self.state.review.to_bytes())
            take()

        if decided := len(self.state.review.positions()) if self.state.review else 0:
            self.state.question = Question(
                f"Opening another table leaves behind your decisions on {count(decided, 'row')}.",
                {"Download them and open": save_and_take, "Open without them": take},
            )
        else:
            take()
