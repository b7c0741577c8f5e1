"""The table under the plots: flagged rows with their reasons, a page at a time."""

from typing import Any

import numpy as np

from ..._numeric.arrays import Ints
from ..runtime import LiveHtml, Scheduler, View, box, button, segments, tag
from ..state import NO_ROWS, ExplorerState
from .profile import Profile
from .review_bar import ReviewBar
from .row_cells import RowCells

PAGE_ROWS = 15
CLOSEST_ROWS = 5
_LISTS = {
    "flagged": ("Flagged", "The outliers, oddest first"),
    "closest": ("Closest", "The rows with the highest scores, though none is flagged"),
    "disputed": ("Disputed", "Rows that some detectors flag and others do not"),
    "picked": ("Selected", "The rows that you selected"),
    "reviewed": ("Reviewed", "The rows that you have decided on"),
    "unscored": ("Not scored", "Rows with a missing or infinite value"),
}


class RowTable(View[ExplorerState]):
    """It follows a selection made on a plot, and a click on a row selects it there."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._list, self._page, self._order, self._falling = self._home(), 0, "score", True
        self._picked = NO_ROWS
        self._pager = LiveHtml(
            scheduler, "nbo-row", "nbo-pager", actions={"list": self._open, "page": self._turn}
        )
        self._rows = LiveHtml(
            scheduler, "nbo-rows", "nbo-grow", actions={"row": self._click, "sort": self._sort}
        )
        self.watch("selected", self._on_selection)
        self.watch("comparison", self._on_comparison)
        self.watch("result stability review_edits", self._redraw)
        self._on_selection()
        review, profile = (
            self.adopt(ReviewBar(state, scheduler)),
            self.adopt(Profile(state, scheduler)),
        )
        bar = box([self._pager, review.widget], "nbo-row", "nbo-review")
        self.widget = box([bar, box([self._rows, profile.widget], "nbo-bottom")], "nbo-column")

    def _lists(self) -> dict[str, Ints]:
        state = self.state
        return {
            "flagged": (state.comparison or state.report).flagged,
            "closest": self._closest(),
            "disputed": state.comparison.disagreements if state.comparison else NO_ROWS,
            "picked": self._picked,
            "reviewed": state.review.positions(),
            "unscored": state.report.unscored,
        }

    def _closest(self) -> Ints:
        """An empty list is easier to believe beside the rows that nearly made it."""
        report = self.state.report
        if len(report.flagged) or self.state.comparison:
            return NO_ROWS
        most = min(CLOSEST_ROWS, len(report.scores))
        return np.argpartition(-report.scores, most - 1)[:most]

    def _home(self) -> str:
        return "disputed" if self.state.comparison else "flagged"

    def _open(self, name: str) -> None:
        self._list, self._page = name, 0
        self._redraw()

    def _turn(self, page: str) -> None:
        self._page = int(page)
        self._redraw()

    def _sort(self, order: str) -> None:
        self._falling = order != self._order or not self._falling
        self._order, self._page = order, 0
        if order == "stability":
            self.state.wants_stability = True
        self._redraw()

    def _click(self, value: str, extend: bool = False) -> None:
        clicked, selected = [int(value)], self.state.selected
        again = np.array_equal(selected, clicked)
        self.state.select(np.setxor1d(selected, clicked) if extend or again else clicked)

    def _on_comparison(self) -> None:
        self._open(self._home())

    def _on_selection(self) -> None:
        """Show the selection within the list on show if it is all there, or else as its own."""
        selected = self.state.selected
        if len(selected) == 0:
            self._picked = NO_ROWS
        elif not self._holds(self._lists()[self._list], selected):
            if len(selected) == 1 and self._holds(self._lists()[self._home()], selected):
                self._list = self._home()
            else:
                self._list, self._picked = "picked", selected
        self._redraw(reveal=True)

    def _holds(self, positions: Ints, selected: Ints) -> bool:
        return len(selected) <= len(positions) and bool(np.isin(selected, positions).all())

    def _sorted(self, positions: Ints) -> Ints:
        report, stability = self.state.report, self.state.stability
        by_votes = self._order == "stability" and stability is not None
        in_order = self._list == "flagged" and self._falling and not by_votes
        if in_order or self._list == "disputed":
            return positions
        rows = positions
        keys = [report.scores[rows], stability.votes[rows]] if by_votes else [report.scores[rows]]
        sign = -1 if self._falling else 1
        return positions[np.lexsort([*(sign * key.astype(float) for key in keys)])]

    def _redraw(self, reveal: bool = False) -> None:
        lists = self._lists()
        if len(lists[self._list]) == 0 and self._list != self._home():
            self._list, self._page = self._home(), 0
        listed = self._sorted(lists[self._list])
        if reveal:
            pages = np.flatnonzero(np.isin(listed, self.state.selected)) // PAGE_ROWS
            self._page = self._page if self._page in pages or not len(pages) else int(pages[0])
        self._page = min(self._page, max(len(listed) - 1, 0) // PAGE_ROWS)
        start = self._page * PAGE_ROWS
        cells = RowCells(self.state, listed[start : start + PAGE_ROWS], self._order, self._falling)
        page = f"{self._list} {self._page} {self._order} {self._falling}"
        empty = (
            "The detectors agree on every row."
            if self._list == "disputed"
            else "No row stands out under these settings. Closest lists the highest scores."
        )
        self._rows.show(
            tag("div.nbo-scroll", cells.table(), data_page=page)
            if len(listed)
            else tag("div.nbo-empty", empty)
        )
        choices = [
            (name, f"{label} {len(lists[name]):,}", tooltip)
            for name, (label, tooltip) in _LISTS.items()
            if len(lists[name]) or name == self._home()
        ]
        self._pager.show(segments("list", choices, self._list), self._paging(start, len(listed)))

    def _paging(self, start: int, total: int) -> list[Any]:
        if total <= PAGE_ROWS:
            return []
        stop = min(start + PAGE_ROWS, total)
        steps = [("‹", -1, "Previous page", start == 0), ("›", 1, "Next page", stop == total)]
        buttons = [
            button(
                label,
                "page",
                self._page + step,
                tooltip=tip,
                aria_label=tip,
                disabled=off,
                data_key=tip,
            )
            for label, step, tip, off in steps
        ]
        return [
            tag("div.nbo-segments", buttons),
            tag("span.nbo-faint.nbo-clip", f"{start + 1:,}–{stop:,}"),
        ]
