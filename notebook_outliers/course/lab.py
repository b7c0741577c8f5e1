"""What a student works with: data, widgets, checks, hints, and a panel that shows progress."""

from functools import partial
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython

from ..reading.saving import Destination, deliver
from ..widgets.teaching.standalone import Standalone
from .desk import classroom
from .feedback import Feedback
from .panel import GUEST, FollowingDesks, Keeping, Panel, PanelState
from .progress import Progress
from .widget_task import WidgetTask

_NOT_RESTORED_YET = (
    "Or did you do it before? Then it comes back when all cells have run: see the lab's panel."
)


class Lab(Standalone[PanelState]):
    """One student's lab. Display it to see progress, and to download or restore it.

    Parameters
    ----------
    name : {"clusters", "threshold"}
    student_id : str or int
        It seeds every task's data. Letter case and outer spaces do not matter.

    Examples
    --------
    >>> lab = Lab("clusters", "s1234567")
    >>> playground = lab.widget("masking")
    >>> playground.share = 0.15
    >>> lab.check("masking", playground)
    """

    def __init__(self, name: str, student_id: str | int = GUEST) -> None:
        self._classroom = classroom()
        self._desk = self._classroom.open(name, student_id)
        super().__init__(partial(PanelState, own=self._desk), [FollowingDesks, Keeping], Panel, {})

    @property
    def progress(self) -> Progress:
        """The answers so far, and their verdicts."""
        return self._desk.progress

    def data(self, task: str) -> Any:
        """Return your data for a task. For a function, these are arguments to try it on."""
        return self.progress.task(task).data

    def widget(self, task: str) -> Any:
        """Return the widget for a task, as you left it."""
        exercise = self.progress.task(task)
        if not isinstance(exercise, WidgetTask):
            raise ValueError(f"{task!r} is answered in code. Use lab.data({task!r}).")
        return self._desk.hand_out(exercise)

    def check(self, task: str, answer: Any) -> Feedback:
        """Say whether a function, a value or a widget answers a task, and if not, what is wrong."""
        feedback = self._classroom.check(self._desk, task, answer, _running_cell())
        # The browser answers only once the kernel is idle, which under Run All is after this.
        awaited = self.scheduler.live and self.state.browser == "waiting"
        if feedback.status == "unanswered" and awaited and self.progress.student != GUEST:
            return feedback._replace(message=f"{feedback.message} {_NOT_RESTORED_YET}")
        return feedback

    def hint(self, task: str) -> Feedback:
        """Return the next of three hints."""
        hint = self.progress.hint(task)
        self._desk.on_change()
        return hint

    def recall(self, task: str) -> None:
        """Print the cell in which your saved answer was checked."""
        self.progress.task(task)
        print(self.progress.entries[task].code or f"No code is saved for {task!r}.")

    def save(self, path: Destination) -> None:
        """Write the progress file. If it exists, the right answers in it are kept."""
        if Path(path).expanduser().exists():
            self.restore(path)
        deliver(self.progress.to_bytes(), path)

    def restore(self, source: Destination | bytes) -> None:
        """Take the answers in a progress file. No right answer that you have now is lost."""
        self._desk.restore(Progress.load(source))
        self.state.error = ""

    def __repr__(self) -> str:
        return self.progress.summary


def _running_cell() -> str:
    shell = get_ipython()
    return shell.user_ns["In"][-1] if shell else ""
