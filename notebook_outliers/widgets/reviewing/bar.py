"""Decide on the selected rows, note why, and correct their cells."""

from collections.abc import Callable
from typing import Any

import numpy as np
from markupsafe import Markup

from ..._numeric.arrays import Ints
from ...findings import GAP
from ...messages.wording import count, listing
from ...review.values import plain
from ...tables.columns import cell_text
from ..runtime import LiveHtml, Scheduler, View, button, menu, tag
from ..state import ExplorerState

_DECISIONS = {
    "keep": "These rows are fine: keep them in the cleaned table",
    "reject": "These rows are wrong: drop them from the cleaned table",
    "unsure": "Come back to these rows: they stay in the cleaned table",
}
# The bar shows what a selection has in common only up to this size, so that it stays quick.
_MOST_ROWS_READ = 1000
_MOST_COLUMNS = 8


class ReviewBar(View[ExplorerState]):
    """Text belongs to the rows that were selected when it was typed, whatever is selected next."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions: dict[str, Any] = {
            "decide": lambda decision: state.review.mark(decision, positions=state.selected),
            "clear": lambda _: state.review.clear(state.selected),
            "accept": self._accept,
            "accept all": self._accept_all,
            "gap": lambda column: state.review.correct(self._cells()[column], column, None),
            "type": self._take_text,
            "undo": lambda _: state.review.undo(),
            "redo": lambda _: state.review.redo(),
        }
        self.widget = LiveHtml(scheduler, "nbo-row", "nbo-deciding", actions=actions)
        self._turn = 0
        self._boxes: dict[str, tuple[str, Callable[[str], None]]] = {}
        self.watch("selected finding review", self._next_turn)
        self.follow("selected finding review result review_edits", self._redraw)

    def _next_turn(self) -> None:
        last = f"{self._turn} "
        self._boxes = {key: box for key, box in self._boxes.items() if key.startswith(last)}
        self._turn += 1

    def _cells(self) -> dict[str, Ints]:
        """Return the rows to correct in each column: the odd cells, then the rest of a lone row."""
        state, finding = self.state, self.state.finding
        cells: dict[str, Ints] = {}
        for odd in finding.cells if finding else ():
            cells[odd.column] = np.append(cells.get(odd.column, odd.positions[:0]), odd.positions)
        if len(state.selected) == 1:
            cells |= dict.fromkeys(
                [n for n in state.table.columns if n not in cells], state.selected
            )
        return dict(list(cells.items())[:_MOST_COLUMNS])

    def _accept(self, _: str) -> None:
        if finding := self.state.finding:
            self.state.review.accept(finding)

    def _accept_all(self, kind: str) -> None:
        review, found = self.state.review, self.state.report.found
        findings = (found[place] for place in found.repairable.get(kind, ()))
        review.accept(filter(review.undecided, findings))

    def _take_text(self, key: str, text: str) -> None:
        drawn, take = self._boxes.get(key, (text, None))
        if take is not None and text.strip() != drawn:
            take(text.strip())
            self.state.error = ""

    def _box(self, name: str, text: str, take: Callable[[str], None], **looks: Any) -> Markup:
        key = f"{self._turn} {name}"
        self._boxes[key] = text, take
        keys = {"data_change": "type", "data_value": key, "data_key": key}
        return tag("input", type="text", value=text, autocomplete="off", **keys, **looks)

    def _redraw(self) -> None:
        review, selected = self.state.review, self.state.selected
        idle, shared = len(selected) == 0, self._shared(review.decisions)
        decisions = [
            button(
                name.title(),
                "decide",
                name,
                tooltip=tip,
                disabled=idle,
                aria_pressed=str(name == shared).lower(),
            )
            for name, tip in _DECISIONS.items()
        ]
        tip = "Remove the decision, note and corrections of these rows"
        decisions.append(button("Clear", "clear", tooltip=tip, disabled=idle))
        history = [
            _arrow("↶", "Undo", "Take back the last step", review.can_undo),
            _arrow("↷", "Redo", "Repeat the step taken back", review.can_redo),
        ]
        self.widget.show(
            self._note_box(),
            tag("div.nbo-segments", self._accept_button(), self._correct_menu()),
            tag("div.nbo-segments", decisions),
            tag("div.nbo-segments", history),
        )

    def _shared(self, read: Callable[[Ints], list[str]]) -> str:
        selected = self.state.selected
        distinct = set(read(selected)) if len(selected) <= _MOST_ROWS_READ else set()
        return distinct.pop() if len(distinct) == 1 else ""

    def _note_box(self) -> Markup:
        review, selected = self.state.review, self.state.selected
        hint = f"Note on {len(selected):,} rows" if len(selected) > 1 else "Note on this row"
        return self._box(
            "note",
            self._shared(review.notes),
            lambda text: review.annotate(selected, text),
            placeholder=hint if len(selected) else "Select rows to review",
            aria_label="Note",
            title="The note is saved when you press Enter or leave the box",
            disabled=len(selected) == 0,
        )

    def _accept_button(self) -> Markup:
        finding = self.state.finding
        repairs = [
            f"{odd.column} to {'a gap' if odd.suggestion is GAP else cell_text(odd.suggestion)}"
            for odd in (finding.cells[:_MOST_COLUMNS] if finding else ())
            if odd.suggestion is not None
        ]
        tip = f"Correct {listing(repairs, limit=3)}" if repairs else "No repair is suggested here"
        return button("Accept", "accept", tooltip=tip, disabled=not repairs, data_key="accept")

    def _correct_menu(self) -> Markup:
        lines = [self._cell_line(column, rows) for column, rows in self._cells().items()]
        hint = "Enter sets a value. The Table view edits any cell."
        items = [*lines, tag("div.nbo-caption", hint if lines else "Select a row to type a value.")]
        repairable = self.state.result.found.repairable if self.state.result else {}
        if repairable:
            items.append(tag("hr"))
        for kind, places in repairable.items():
            label = f'Accept all of the kind "{kind}"'
            tip = "Make each suggested correction of this kind that you have not decided on"
            size = tag("span.nbo-faint", count(len(places), "finding"))
            items.append(button([label, size], "accept all", kind, tooltip=tip))
        return menu("Correct", "Type a value, or accept all suggestions of a kind", items)

    def _cell_line(self, column: str, rows: Ints) -> Markup:
        review, text = self.state.review, ""
        if len(rows) == 1:
            saved = plain(review.table.frame[column].iloc[rows[0]])
            value = review.corrected(rows).get((rows[0], column), saved)
            text = "" if value is None else cell_text(value).strip()
        box = self._box(
            f"cell {column}",
            text,
            lambda typed: review.correct(rows, column, typed),
            aria_label=f"New value of {column}",
            placeholder=count(len(rows), "cell") if len(rows) > 1 else "gap",
        )
        gap = button("Gap", "gap", column, tooltip="Treat it as missing")
        return tag(
            "div.nbo-row.nbo-cell-line", tag("span.nbo-clip", column, title=column), box, gap
        )


def _arrow(symbol: str, name: str, tooltip: str, enabled: bool) -> Markup:
    tip = f"{name}: {tooltip.lower()}"
    return button(symbol, name.lower(), tooltip=tip, aria_label=name, disabled=not enabled)
