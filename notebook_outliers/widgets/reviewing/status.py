"""One line on the review: what it holds, where it is kept, and what came back."""

from markupsafe import Markup

from ..review_state import ReviewingState
from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState, Question

_DOWNLOAD = "To keep it, choose Download and then Review."
_BROWSER = {
    "ready": (
        "kept in this browser",
        "Decisions, notes, corrections and settings come back when you open this table in this "
        "notebook and browser. To take them elsewhere, choose Download and then Review.",
    ),
    "shared": ("kept in the browser that opened it first", _DOWNLOAD),
    "refused": ("not kept: this browser stores nothing", _DOWNLOAD),
    "waiting": ("not kept yet", _DOWNLOAD),
}


class ReviewStatus(View[ExplorerState]):
    """It also offers a fit to the corrected table, and a fresh start."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = own = state.part(ReviewingState)
        super().__init__(state, scheduler, own)
        actions = {
            "check": lambda _: own.update({"checks": own.checks + 1}),
            "afresh": self._confirm,
        }
        self.widget = LiveHtml(scheduler, "nbo-row", "nbo-keeping", actions=actions)
        names = "opened review_edits in_file browser restored_from is_checked is_behind"
        self.follow(names, self._redraw)

    def _confirm(self, _: str) -> None:
        own, path = self.own, self.state.review.path
        self.state.question = Question(
            f"This clears every decision, note and correction{f' from {path.name}' if path else ''}"
            ", and resets the settings.",
            {"Clear them": lambda: own.update({"fresh_starts": own.fresh_starts + 1})},
        )

    def _place(self) -> tuple[str, str]:
        if path := self.state.review.path:
            return f"saved in {path.name}", f"Every change is saved to {path}."
        return ("", "") if self.own.kept_in is False else _BROWSER[self.own.browser]

    def _redraw(self) -> None:
        state, own = self.state, self.own
        if not state.has_table:
            return
        review, (place, advice) = state.review, self._place()
        if review.is_empty and not own.restored_from:
            # The line is there from the start, so that the first decision moves no button.
            outlook = f"Decisions are {place}" if own.is_kept else "\N{NO-BREAK SPACE}"
            self.widget.show(tag("span.nbo-clip.nbo-faint", outlook, title=advice))
            return
        restored = tag("b", "Restored · ", title=f"From {own.restored_from}")
        line = [
            restored if own.restored_from else None,
            "settings" if review.is_empty else review.summary,
            tag("span.nbo-faint", place and f" · {place}", title=advice),
        ]
        afresh = button("Start afresh", "afresh", tooltip="Clear the review and the settings")
        self.widget.show(tag("span.nbo-clip", line, role="status"), self._checking(), afresh)

    def _checking(self) -> Markup | None:
        if self.own.is_behind:
            tip = "Look for outliers in the corrected table, where others may have been hidden"
            return button("Check again", "check", tooltip=tip, data_key="check")
        tip = "The plots and findings are those of the corrected table"
        return tag("span.nbo-faint", "· checked again", title=tip) if self.own.is_checked else None
