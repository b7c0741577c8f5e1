"""Everything that an explorer shows. Gestures write here, and views follow."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import traitlets
from traitlets import Bool, Enum, Float, HasTraits, Instance, Int, List, Unicode

from ..detectors.shared_work import SharedWork
from ..report import Report, Review
from ..tables import Table

COMPONENTS = "principal components"
NO_ROWS = np.arange(0)


class Activity(NamedTuple):
    """Work that is taking long enough to show."""

    stage: str
    fraction: float
    cancel: Callable[[], None]


class Question(NamedTuple):
    """Something that only the user can settle, and what to do on each answer.

    With no answers it is a notice, which gives way to an error.
    """

    text: str
    answers: Mapping[str, Callable[[], None]]


class Labels(List[Any]):
    """A list that can also be set to an Index, a Series, an array or a range."""

    def validate(self, owner: Any, value: Any) -> Any:
        castable = isinstance(value, Iterable) and not isinstance(value, list | str)
        return super().validate(owner, pd.Index(value).tolist() if castable else value)


class ExplorerState(HasTraits):
    """The traits that all methods share. Each method adds its own settings.

    A *position* counts the rows of the user's table, and a *row* those of `table.matrix`.
    """

    # What is fitted
    method = Unicode("clusters", help="The name of the method in use.")
    columns = Labels(help="The names of the measured columns.")
    comparing = Bool(False, help="Whether all detectors are shown side by side.")
    truth = traitlets.Any(None, help="A column of true labels, for precision and recall.")

    # What came of it
    # Each of table, result and review is None only before any view that needs it exists.
    table: Any = Instance(Table, allow_none=True)
    shared = Instance(SharedWork, ())
    result: Any = Instance(Report, allow_none=True, help="The last good report.")
    stability = traitlets.Any(None, help="Votes for each row, once they have been counted.")
    comparison = traitlets.Any(None)
    error = Unicode(help="What the banner says.")
    question = Instance(Question, allow_none=True)
    activity = Instance(Activity, allow_none=True)

    # How it is looked at
    x = Unicode(help="The column across the plot, or 'principal components'.")
    y = Unicode(help="The column up the plot, or 'principal components'.")
    log_axes = Bool(True, help="Whether a strongly skewed column gets a logarithmic axis.")
    window = traitlets.Any(None, help="Left, right, bottom and top of a zoomed plot.")
    mode = Enum(["inspect", "select", "zoom"], "inspect", help="What the mouse does on a plot.")
    replay = traitlets.Any(None, help="Verdicts to draw in place of the result's, by row.")
    y_per_x = Float(None, allow_none=True, help="Units of y to draw as long as one unit of x.")
    selected = Instance(np.ndarray, (0, np.intp), help="Sorted positions.")

    review: Any = Instance(Review, allow_none=True)
    review_edits = Int(help="Goes up whenever the review changes.")

    def select(self, positions: Any) -> None:
        """Select rows by position."""
        chosen = np.zeros(len(self.table), dtype=bool)
        chosen[self.table.checked(positions)] = True
        if not np.array_equal(selected := np.flatnonzero(chosen), self.selected):
            self.selected = selected

    def progress_of(self, cancel: Callable[[], None]) -> Callable[[str | None, float], None]:
        """Return the `on_progress` of a lane whose work shows in the header, beside Cancel."""

        def show(stage: str | None, fraction: float) -> None:
            if stage is not None:
                self.activity = Activity(stage, round(fraction, 2), cancel)
            elif self.activity is not None and self.activity.cancel is cancel:
                self.activity = None

        return show


def _announced(edit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(edit)
    def edit_and_announce(self: "LiveReview", *arguments: Any, **options: Any) -> Any:
        outcome = edit(self, *arguments, **options)
        self.on_edit()
        return outcome

    return edit_and_announce


class LiveReview(Review):
    """A review that the explorer redraws for, whether a button or the user's code edits it."""

    def __init__(self, data: Any, on_edit: Callable[[], None] = lambda: None) -> None:
        super().__init__(data)
        self.on_edit = on_edit

    mark = _announced(Review.mark)
    undo = _announced(Review.undo)
    redo = _announced(Review.redo)
    restore = _announced(Review.restore)
