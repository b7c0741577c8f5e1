"""The order in which a change of state is answered: every rule, and then every view, once."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from traitlets import Bunch, HasTraits

# Rules rank below this. A view ranks here plus its depth, so a parent redraws before its parts.
VIEW_RANK = 10


class Listener(Protocol):
    stopped: bool

    @property
    def rank(self) -> int: ...


class Updates:
    """Holds back the reactions to a change until the change is whole, then runs them by rank.

    So no view sees half of a change, or hears of one that takes it off the screen.
    """

    def __init__(self) -> None:
        self.drawing = False
        self._open_batches = 0
        self._due: dict[tuple[Listener, Callable[[], None]], int] = {}

    def add(self, listener: Listener, reaction: Callable[[], None], turn: int) -> None:
        """Run `reaction` at the end of the present change, once however often it is added.

        Within a rank, `turn` decides, and never which trait happened to be written first.
        """
        with self.batch():
            self._due[listener, reaction] = turn

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Make everything inside the block one change."""
        self._open_batches += 1
        try:
            yield
        finally:
            try:
                if self._open_batches == 1:
                    self._react()
            finally:
                self._open_batches -= 1

    def _order(self, due: tuple[Listener, Callable[[], None]]) -> tuple[int, int]:
        return due[0].rank, self._due[due]

    def _react(self) -> None:
        failures: list[BaseException] = []
        while self._due:
            listener, reaction = first = min(self._due, key=self._order)
            del self._due[first]
            if listener.stopped:
                continue
            self.drawing = listener.rank >= VIEW_RANK
            try:
                reaction()
            except BaseException as error:
                # The rest of the screen must still come to match the state.
                failures.append(error)
            finally:
                self.drawing = False
        if failures:
            raise failures[0]


class State(HasTraits):
    """Traits that rules and views follow. All the states of one widget share its `Updates`."""

    def __init__(self, updates: Updates) -> None:
        self.updates = updates
        super().__init__()

    def changing(self) -> AbstractContextManager[None]:
        """Return a block whose writes, to any state of the widget, count as one change."""
        return self.updates.batch()

    def update(self, values: Mapping[str, Any]) -> None:
        """Set traits by name, in order, as one change."""
        with self.changing():
            for name, value in values.items():
                self.set_trait(name, value)

    def notify_change(self, change: Bunch) -> None:
        with self.changing():
            super().notify_change(change)
