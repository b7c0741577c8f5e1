"""A lab's panel: which tasks are right, where the progress is kept, and its download."""

from functools import partial
from typing import Any

from markupsafe import Markup
from traitlets import Bool, Instance, Int, Unicode

from ..messages.wording import count
from ..widgets.runtime import (
    BrowserStore,
    Kept,
    LiveHtml,
    Rule,
    Scheduler,
    Updates,
    View,
    button,
    file_input,
    tag,
)
from ..widgets.teaching.standalone import StandaloneState
from .desk import Desk, classroom
from .progress import Progress

GUEST = "guest"
_DOWNLOAD = "Download your progress before any break."
_WHERE_KEPT = {
    "ready": "Your progress is kept in this browser. Download it to hand in, or to move it.",
    "shared": f"Your progress is kept only in the browser that opened this lab first. {_DOWNLOAD}",
    "refused": f"This browser stores nothing. {_DOWNLOAD}",
    "waiting": _DOWNLOAD,
}
_MARKS = {"right": "✓ ", "wrong": "✗ "}


class PanelState(StandaloneState):
    """`own` is the desk that the lab was opened for."""

    shown = Instance(Desk, help="`own`, or for a guest the desk that was opened last.")
    latest = Instance(Desk)
    edits = Int(help="Goes up whenever the progress may have changed.")
    browser = Unicode("waiting", help="The status of the browser's storage.")
    restored = Bool(False, help="Whether work has come back from there.")
    confirming = Bool(False, help="Whether Start afresh waits for a second click.")

    def __init__(self, updates: Updates, own: Desk) -> None:
        super().__init__(updates)
        self.own = own


class FollowingDesks(Rule[PanelState]):
    """A student who runs all cells and only then enters an ID must not hand in a guest's file."""

    def __init__(self, state: PanelState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._classroom = classroom()
        self.follow("edits", self._catch_up, self._classroom)

    def _catch_up(self) -> None:
        state, progress = self.state, self.state.own.progress
        state.latest = self._classroom.latest[progress.lab]
        state.shown = state.latest if progress.student == GUEST else state.own
        state.edits += 1


class Keeping(Rule[PanelState]):
    """Keeps the progress file in the browser, and merges in what it finds there."""

    def __init__(self, state: PanelState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        progress = state.own.progress
        self._content = progress.to_bytes()
        self._store = BrowserStore(scheduler, partial(setattr, state, "browser"))
        tags = [f"{progress.lab}/{progress.student}"]
        self._shelf = self._store.shelf("progress", tags, lambda: self._content, self._take)
        self.watch("edits", self._save)

    def _save(self) -> None:
        if (content := self.state.own.progress.to_bytes()) != self._content:
            self._content = content
            self._shelf.save()

    def _take(self, kept: Kept) -> bool:
        try:
            saved = Progress.load(kept.content)
        except ValueError:
            # A newer version wrote it, and will want it whole.
            return False
        before = self._content
        self.state.own.restore(saved)
        self.state.restored |= self.state.own.progress.to_bytes() != before
        return True


class Panel(View[PanelState]):
    """The score and the commands, a chip for each task, and one line of advice."""

    def __init__(self, state: PanelState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "download": self._download,
            "restore": self._restore,
            "confirm": lambda value: setattr(state, "confirming", value == "True"),
            "afresh": self._start_afresh,
        }
        self.widget = self._html = LiveHtml(scheduler, "nbo-progress", actions=actions)
        self.follow("edits browser restored confirming", self._redraw)

    def _download(self, _: str) -> None:
        progress = self.state.shown.progress
        self._html.download(f"{progress.lab}-{progress.student}.json", progress.to_bytes())

    def _restore(self, _: str, content: bytes) -> None:
        self.state.shown.restore(Progress.load(content))
        self.state.error = ""

    def _start_afresh(self, _: str) -> None:
        self.state.update({"confirming": False, "restored": False})
        self.state.shown.start_afresh()

    def _redraw(self) -> None:
        progress = self.state.shown.progress
        commands = [
            button("Download progress", "download", tooltip="Save your answers as a file"),
            file_input("Restore", "restore", ".json", "Load a downloaded file", ".nbo-button"),
        ]
        self._html.show(
            tag("div.nbo-row", tag("strong.nbo-grow", progress.summary), commands),
            tag("div.nbo-tasks", [_chip(progress, name) for name in progress.entries]),
            tag("div.nbo-row", self._question() if self.state.confirming else self._advice()),
        )

    def _question(self) -> list[Markup]:
        right = count(self.state.shown.progress.n_right, "right answer")
        return [
            tag("span.nbo-grow", f"Forget all work on this lab, with its {right}?"),
            button("Cancel", "confirm", False, tooltip="Keep everything"),
            button("Forget it", "afresh", tooltip="Only a downloaded file can bring it back"),
        ]

    def _advice(self) -> list[Markup]:
        state = self.state
        if state.shown.progress.student == GUEST:
            words = f"Put your student ID in place of “{GUEST}” first: your data depend on it."
        elif state.latest is not state.shown:
            words = (
                f"The lab has since been opened as {state.latest.progress.student}. Run this cell "
                "again to see that progress."
            )
        else:
            words = "Restored. " * state.restored + _WHERE_KEPT[state.browser]
        afresh = button("Start afresh", "confirm", True, tooltip="Forget all work on this lab")
        return [tag("span.nbo-faint.nbo-grow", words), afresh]


def _chip(progress: Progress, name: str) -> Markup:
    verdict, entry = progress.verdicts[name], progress.entries[name]
    if entry.work is not None and not entry.attempts:
        return tag("span", f"{name}: not checked", title="It counts once you run its check.")
    label = _MARKS.get(verdict.status, "") + name
    return tag(f"span.nbo-{verdict.status}", label, title=verdict.message)
