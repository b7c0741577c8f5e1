"""What a kernel holds for each student: the progress, and the widgets whose work goes into it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from traitlets import HasTraits, Int

from .feedback import Feedback
from .progress import Progress
from .tasks import DAMAGE
from .widget_task import WidgetTask


@dataclass
class _Handout:
    """A widget, and its work when the two last agreed. Only a change from that is the student's."""

    task: WidgetTask[Any]
    widget: Any
    agreed: Any = None
    resuming: bool = False


class Desk:
    """One student's lab. It outlives a `Lab`, so running the first cell again forgets nothing."""

    def __init__(self, progress: Progress, on_change: Callable[[], None]) -> None:
        self.progress = progress
        self.on_change = on_change
        self._handouts: list[_Handout] = []

    def hand_out(self, task: WidgetTask[Any]) -> Any:
        """Return a widget with the work so far, and keep whatever is done in it from now on."""
        handout = _Handout(task, task.new_widget())
        self._resume(handout)
        self._handouts.append(handout)
        task.watch(handout.widget, partial(self._keep_work, handout))
        return handout.widget

    def has_handed_out(self, widget: Any) -> bool:
        """Whether an answer is one of this student's widgets."""
        return any(handout.widget is widget for handout in self._handouts)

    def restore(self, saved: Progress) -> None:
        """Merge saved progress, and show its work in the widgets that are already open."""
        entries = self.progress.entries
        before = {name: entry.work for name, entry in entries.items()}
        self.progress.merge(saved)
        for handout in self._handouts:
            if entries[handout.task.name].work != before[handout.task.name]:
                self._resume(handout)
        self.on_change()

    def start_afresh(self) -> None:
        """Forget every answer, hint and piece of work."""
        self.progress = Progress(self.progress.lab, self.progress.student)
        self.on_change()

    def _resume(self, handout: _Handout) -> None:
        handout.resuming = True
        # Work that a damaged file holds must not bar a new try.
        with suppress(*DAMAGE):
            if (work := self.progress.entries[handout.task.name].work) is not None:
                handout.task.resume(handout.widget, work)
        handout.agreed, handout.resuming = handout.task.work_in(handout.widget), False

    def _keep_work(self, handout: _Handout) -> None:
        if (
            not handout.resuming
            and (work := handout.task.work_in(handout.widget)) != handout.agreed
        ):
            handout.agreed = self.progress.entries[handout.task.name].work = work
            self.on_change()


class Classroom(HasTraits):
    """All the desks in this kernel."""

    edits = Int(help="Goes up whenever a desk is opened, or anything on one changes.")

    def __init__(self) -> None:
        super().__init__()
        self._desks: dict[tuple[str, str], Desk] = {}
        self.latest: dict[str, Desk] = {}

    def open(self, lab: str, student_id: str | int) -> Desk:
        """Return a student's desk, which becomes the `latest` of its lab."""
        progress = Progress(lab, student_id)
        desk = self._desks.setdefault((lab, progress.student), Desk(progress, self._announce))
        self.latest[lab] = desk
        self._announce()
        return desk

    def check(self, desk: Desk, task: str, answer: Any, code: str) -> Feedback:
        """Judge an answer, unless it is a widget that was made for another ID."""
        desk.progress.task(task)
        for other in self._desks.values():
            if other.progress.student != desk.progress.student and other.has_handed_out(answer):
                return Feedback(
                    "unchecked",
                    f"This widget has the data of {other.progress.student!r}. Run the cell with "
                    f"lab.widget({task!r}) again to get your own, and repeat your steps there.",
                )
        feedback = desk.progress.check(task, answer, code)
        self._announce()
        return feedback

    def _announce(self) -> None:
        self.edits += 1


classroom = cache(Classroom)
