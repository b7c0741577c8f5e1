"""What a student works with: data, widgets, checks, hints, and a panel that shows progress."""

from functools import cache
from pathlib import Path
from typing import Any

from IPython.core.getipython import get_ipython
from traitlets import Int

from ..reading.saving import Destination, deliver
from ..widgets.runtime import LiveHtml, Scheduler, View, button, file_input, tag
from ..widgets.teaching.standalone import Standalone
from .feedback import Feedback
from .progress import Progress
from .widget_task import WidgetTask

GUEST = "guest"
_MARKS = {"right": "✓ ", "wrong": "✗ ", "unanswered": ""}
# Running a lab's first cell again must not forget the answers so far.
_progress_in_kernel = cache(Progress)


class Lab(Standalone):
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

    edits = Int(help="Goes up whenever the progress changes.")

    def __init__(self, name: str, student_id: str | int = GUEST) -> None:
        self.progress = _progress_in_kernel(name, Progress(name, student_id).student)
        super().__init__()
        self.build(_Panel)

    def data(self, task: str) -> Any:
        """Return your data for a task. For a function, these are arguments to try it on."""
        return self.progress.task(task).data

    def widget(self, task: str) -> Any:
        """Return the widget for a task, as it was at your last check."""
        exercise = self.progress.task(task)
        if not isinstance(exercise, WidgetTask):
            raise ValueError(f"{task!r} is answered in code. Use lab.data({task!r}).")
        try:
            return exercise.widget(self.progress.entries[task].evidence or exercise.opening)
        except Exception:
            # A state that could not be judged cannot be shown either, and must not bar a new try.
            return exercise.widget(exercise.opening)

    def check(self, task: str, answer: Any) -> Feedback:
        """Say whether a function, a value or a widget answers a task, and if not, what is wrong."""
        feedback = self.progress.check(task, answer, _running_cell())
        self.edits += 1
        return feedback

    def hint(self, task: str) -> Feedback:
        """Return the next of three hints."""
        return self.progress.hint(task)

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
        self.progress.merge(Progress.load(source))
        self.error = ""
        self.edits += 1

    def __repr__(self) -> str:
        progress = self.progress
        score = f"{progress.n_right} of {len(progress.entries)} tasks right"
        return f"Lab {progress.lab} · {progress.student} · {score}"


def _running_cell() -> str:
    shell = get_ipython()
    return shell.user_ns["In"][-1] if shell else ""


class _Panel(View[Lab]):
    def __init__(self, state: Lab, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "download": self._download,
            "restore": lambda _, content: state.restore(content),
        }
        self.widget = LiveHtml(scheduler, "nbo-progress", actions=actions)
        self.follow("edits", self._redraw)

    def _download(self, _: str) -> None:
        progress = self.state.progress
        self.widget.download(f"{progress.lab}-{progress.student}.json", progress.to_bytes())

    def _redraw(self) -> None:
        progress = self.state.progress
        tasks = [
            tag(f"span.nbo-{verdict.status}", _MARKS[verdict.status], name, title=verdict.message)
            for name, verdict in progress.verdicts.items()
        ]
        advice = "Answers last only as long as this kernel. Download them before any break."
        if progress.student == GUEST:
            advice = f"Put your student ID in place of “{GUEST}” first: your data depend on it."
        commands = [
            button("Download progress", "download", tooltip="Save your answers as a file"),
            file_input("Restore", "restore", ".json", "Load a downloaded file", ".nbo-button"),
        ]
        self.widget.show(
            tag("div.nbo-row", tag("strong.nbo-grow", repr(self.state)), commands),
            tag("div.nbo-tasks", tasks),
            tag("div.nbo-faint", advice),
        )
