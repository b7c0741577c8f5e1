"""Keep, reject or doubt the selected rows."""

from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState

_DECISIONS = {
    "keep": "These rows are fine: keep them in the cleaned table",
    "reject": "These rows are wrong: drop them from the cleaned table",
    "unsure": "Come back to these rows: they stay in the cleaned table",
}


class ReviewBar(View[ExplorerState]):
    """The note that is typed goes with the next decision."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions = {
            "decide": self._decide,
            "undo": lambda _: state.review.undo(),
            "redo": lambda _: state.review.redo(),
        }
        self.widget = LiveHtml(scheduler, "nbo-row", "nbo-deciding", actions=actions)
        self.follow("selected review review_edits", self._redraw)

    def _decide(self, decision: str, text: str = "") -> None:
        note = text.strip() or None
        self.state.review.mark(decision or None, positions=self.state.selected, note=note)

    def _redraw(self) -> None:
        review, selected = self.state.review, self.state.selected
        idle = len(selected) == 0
        decisions = [
            button(name.title(), "decide", name, tooltip=tip, data_reads="note", disabled=idle)
            for name, tip in _DECISIONS.items()
        ]
        decisions.append(
            button("Clear", "decide", tooltip="Remove the decision and note", disabled=idle)
        )
        history = [
            button(
                "Undo", "undo", tooltip="Take back the last decision", disabled=not review.can_undo
            ),
            button("Redo", "redo", tooltip="Make it again") if review.can_redo else None,
        ]
        hint = f"Note on {len(selected):,} rows" if len(selected) > 1 else "Note on this row"
        note = tag(
            "input",
            type="text",
            name="note",
            placeholder="Select rows to review" if idle else hint,
            aria_label="Note",
            title="Type a note, then press Keep, Reject or Unsure",
            disabled=idle,
        )
        self.widget.show(note, tag("div.nbo-segments", decisions), history)
