"""The top of the explorer: the result in a line, the method switch, files, notes and errors."""

from collections.abc import Mapping
from typing import Any

from ...messages.wording import count
from ...reading import SUFFIXES
from ...report import EXPORTS
from ..files import Files
from ..fitting import Choice
from ..markup import LiveHtml, box, button, segments, tag
from ..scheduling import Scheduler
from ..state import ExplorerState
from ..view import View

TABLE_FILES = ",".join(SUFFIXES)
_COMPARE = ("compare", "Compare", "See the detectors side by side, and where they disagree")


def file_input(label: Any, action: str, accept: str, tooltip: str, look: str = "") -> Any:
    """Return a button that asks for a file, and hands it to the handler named `action`."""
    field = tag("input", type="file", accept=accept, data_action=action, title=tooltip)
    return tag(f"label{look}", label, field, title=tooltip)


class Header(View[ExplorerState]):
    """It also carries downloads, since it is on screen for as long as the explorer is."""

    def __init__(
        self,
        state: ExplorerState,
        scheduler: Scheduler,
        choices: Mapping[str, Choice],
        files: Files,
    ) -> None:
        super().__init__(state, scheduler)
        self._choices = choices
        self._summary = LiveHtml(scheduler, "nbo-summary", "nbo-clip")
        self._activity = LiveHtml(
            scheduler, "nbo-row", "nbo-activity", actions={"cancel": self._cancel}
        )
        actions: dict[str, Any] = {
            "method": self._switch,
            "open": files.open,
            "receiving": files.receiving,
            "load": files.load_review,
            "export": files.export,
        }
        self._commands = LiveHtml(scheduler, "nbo-row", "nbo-commands", actions=actions)
        files.download = self._commands.download
        self._notes = LiveHtml(scheduler, "nbo-notes")
        self._banner = LiveHtml(scheduler, actions={"answer": self._answer})
        line = box([self._summary, self._activity, self._commands], "nbo-row", "nbo-header")
        self.widget = box([line, self._notes, self._banner], "nbo-column")
        self.follow("result table comparison", self._draw_result)
        self.follow("activity", self._draw_activity)
        self.follow("method comparing table result", self._draw_commands)
        self.follow("error question", self._draw_banner)

    def _switch(self, name: str) -> None:
        with self.state.hold_trait_notifications():
            self.state.comparing = name == "compare"
            if name != "compare":
                self.state.method = name

    def _cancel(self, _: str) -> None:
        if self.state.activity:
            self.state.activity.cancel()

    def _answer(self, label: str) -> None:
        question, self.state.question, self.state.error = self.state.question, None, ""
        if question and label:
            question.answers[label]()

    def _draw_result(self) -> None:
        report, table = self.state.result, self.state.table
        if report is not None:
            line = (self.state.comparison or report).summary
            found, dot, rest = line.partition(" · ")
            summary = [tag("strong", found), tag("span.nbo-faint", dot, rest)]
            self._summary.show(tag("span", summary, title=line, role="status"))
        else:
            self._summary.show(
                tag("strong", count(len(table), "row") if table else "Find outliers")
            )
        notes = report.notes if report else table.notes if table else []
        heading = [tag("b", tag("span.nbo-chevron"), count(len(notes), "note"))]
        heading.append(tag("span.nbo-clip", " ".join(notes)))
        details = tag(
            "details",
            tag("summary", heading, title="What was set aside or adapted"),
            tag("ul", [tag("li", note) for note in notes]),
        )
        self._notes.show(details if notes else None)

    def _draw_activity(self) -> None:
        if (activity := self.state.activity) is None:
            self._activity.show()
            return
        self._activity.show(
            tag("span.nbo-clip", activity.stage[:1].upper() + activity.stage[1:]),
            tag("progress", value=activity.fraction or None),
            button("Cancel", "cancel", tooltip="Stop, and keep the last result"),
        )

    def _draw_commands(self) -> None:
        state = self.state
        if state.table is None:
            return
        methods = [(name, one.label, one.kind.tooltip) for name, one in self._choices.items()]
        chosen = "compare" if state.comparing else state.method
        downloads = [
            button(
                one.label,
                "export",
                key,
                tooltip=f"Download {one.file_name}",
                disabled=not state.result,
            )
            for key, one in EXPORTS.items()
        ]
        opening = [
            file_input(
                "Another table…", "open", TABLE_FILES, "Upload a CSV, Excel or Parquet file"
            ),
            file_input("A saved review…", "load", ".json", "Upload decisions made on this table"),
        ]
        self._commands.show(
            segments("method", [*methods, _COMPARE], chosen),
            _menu("Open", "Upload a table or a review", opening),
            _menu("Download", "Save the result or the review", downloads),
        )

    def _draw_banner(self) -> None:
        question = self.state.question
        if question and not question.answers and self.state.error:
            question = None
        text = question.text if question else self.state.error
        answers = (
            [button(one, "answer", one, tooltip=one) for one in question.answers]
            if question
            else []
        )
        dismiss = button("Dismiss", "answer", tooltip="Hide this message")
        look = "div.nbo-banner" + ".nbo-calm" * bool(question)
        banner = tag(look, tag("span.nbo-grow", text), answers, dismiss, role="alert")
        self._banner.show(banner if text else None)


def _menu(label: str, tooltip: str, items: list[Any]) -> Any:
    summary = tag("summary.nbo-button", label, title=tooltip, data_key=label)
    return tag("details.nbo-menu", summary, tag("div.nbo-popup", items))


class UploadPrompt(View[ExplorerState]):
    """What an explorer with no table shows."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler, files: Files) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "open": files.open,
            "receiving": files.receiving,
            "example": files.open_example,
        }
        self.widget = LiveHtml(scheduler, actions=actions)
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
