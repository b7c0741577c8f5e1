"""Read a table, and ask on screen about whatever only the user can settle."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from traitlets import Instance

from ...messages.remedies import Refusal
from ...reading import AmbiguousNumbers, Preview, TableFile, with_options
from ...reading.files import OPTIONS
from ...report.comparison import true_outliers
from ...review import as_reviewed
from ...tables import Table, prepare
from ..review_state import ReviewingState
from ..runtime import Rule, Scheduler, State
from ..session import variable_name
from ..state import ExplorerState, Question
from ..voice import on_screen

_MARKS = {".": "Decimal point (1.5)", ",": "Decimal comma (1,5)"}


class OpeningState(State):
    """The files that are not, or not yet, the table on show."""

    wanted = Instance(TableFile, allow_none=True, help="A file that is waiting to be read.")
    draft = Instance(TableFile, allow_none=True, help="The file whose options are being chosen.")
    preview = Instance(Preview, allow_none=True, help="The first rows of `draft`.")

    # The file that was passed to `explore`, and how to prepare it as its caller asked.
    passed: tuple[TableFile, Callable[[TableFile], Table]] | None = None


def open_data(
    state: ExplorerState,
    data: Any,
    columns: Iterable[Hashable] | None,
    truth: Hashable | None,
    reading: Mapping[str, Any],
) -> None:
    """Open the table that the caller of `explore` passed.

    A file that another reading option may open is shown with its options, and raises nothing.
    """

    def prepared(given: Any) -> Table:
        table = prepare(given, columns, exclude=[] if truth is None else [truth])
        if truth is not None:
            true_outliers(table, truth)
        return prepare(table, roles=roles) if roles else table

    data, roles = with_options(data, **reading), dict(state.roles)
    reviewing = state.part(ReviewingState)
    reviewing.data_name = variable_name(data)
    data = as_reviewed(data, reviewing.kept_in) if reviewing.kept_in else data
    columns = columns if columns is None or isinstance(columns, str) else list(columns)
    try:
        _begin(state, prepared(data))
    except Refusal as error:
        if not (isinstance(data, TableFile) and _is_a_matter_of(error, *OPTIONS)):
            raise
        state.part(OpeningState).passed = (data, prepared)
        _ask(state, data, error)


def _begin(state: ExplorerState, table: Table) -> None:
    """Open the caller's own table, in which only the column of true labels is excluded."""
    with state.changing():
        state.truth = next(iter(table.choices.exclude), state.truth)
        state.open(table)


def _is_a_matter_of(error: Exception, *settings: str) -> bool:
    return isinstance(error, Refusal) and any(one.setting in settings for one in error.remedies)


def _ask(state: ExplorerState, file: TableFile, error: Exception) -> None:
    own = state.part(OpeningState)
    with state.changing():
        state.error, own.draft = on_screen(error), file
        if isinstance(error, AmbiguousNumbers):
            answers = {
                label: partial(setattr, own, "wanted", replace(file, decimal=mark))
                for mark, label in _MARKS.items()
            }
            state.question = Question(f"{error.cause} Which is the decimal mark?", answers)


class Opener(Rule[ExplorerState]):
    """Reads files in the background. If one cannot be read, the present table stays."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(OpeningState)
        super().__init__(state, scheduler, self.own)
        self._lane = self.lane(on_progress=state.progress_of(lambda: self._lane.cancel()))
        self._preview_lane = self.lane()
        self.watch("wanted", self._read)
        self.watch("draft", self._look)
        self.watch("opened", self._put_away)

    def _put_away(self) -> None:
        self.own.draft = self.own.passed = None
        self.state.error, self.state.question = "", None

    def _look(self) -> None:
        own = self.own
        if own.draft is None:
            self._preview_lane.cancel()
            own.preview = None
        else:
            show = partial(setattr, own, "preview")
            self._preview_lane.submit(own.draft.preview, show, lambda _: show(Preview([], {})))

    def _read(self) -> None:
        file, self.own.wanted = self.own.wanted, None
        if file is None:
            return
        read, take = partial(prepare, file), self._offer
        if (passed := self.own.passed) and passed[0].source is file.source:
            read, take = partial(passed[1], file), partial(_begin, self.state)
        self._lane.submit(read, take, partial(self._fail, file))

    def _fail(self, file: TableFile, error: Exception) -> None:
        self.state.question = None
        # A table with nothing to measure was often cut at the wrong separator.
        if _is_a_matter_of(error, *OPTIONS, "columns"):
            _ask(self.state, file, error)
        else:
            self.scheduler.on_error(error)

    def _offer(self, table: Table) -> None:
        state = self.state
        if not state.has_table or state.review.is_empty or state.part(ReviewingState).is_kept:
            state.open(table)
            return
        state.question = Question(
            f"Opening another table leaves behind your review: {state.review.summary}. To keep "
            "it, first choose Download and then Review.",
            {"Open without it": partial(state.open, table)},
        )
