"""Keep the lists in step with the result, and the list on show in step with the selection."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._numeric.arrays import Ints
from ...findings import Finding
from ..runtime import Rule, Scheduler
from ..state import NO_ROWS, ExplorerState
from .listings import FindingListing, Listing, Memo, RowListing, Sorting, among
from .state import MEMBER_LINES, PAGE_LINES, PaneState

CLOSEST_ROWS = 5


class ListKeeper(Rule[ExplorerState]):
    """Whatever is selected is in the list on show: if no other list has it all, it gets its own."""

    costly = True

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.pane = state.part(PaneState)
        super().__init__(state, scheduler, self.pane)
        self._memo = Memo()
        self._picked = NO_ROWS
        self.watch(
            "result comparison replay stability group_rows review review_edits selected finding "
            "listed column order falling",
            self._update,
        )

    def _kept(self, name: str, make: Callable[[], Listing], *inputs: Any) -> Listing:
        """A list is made again only when its inputs change, since sorting it may be slow."""
        state, pane = self.state, self.pane
        inputs = (*inputs, state.result, state.group_rows, self._sorting.stability, pane.falling)
        return self._memo.get(f"list {name}", make, *inputs)

    @property
    def _sorting(self) -> Sorting:
        by_votes = self.pane.order == "stability"
        return Sorting(self.state.stability if by_votes else None, self.pane.falling)

    def _rows(
        self, name: str, find: Callable[[], Ints], *inputs: Any, size: int | None = None
    ) -> Listing:
        report, group = self.state.report, self.state.group_rows
        in_order = name in ("flagged", "disputed") and self._sorting.is_natural
        sorting = None if in_order else self._sorting

        def make() -> Listing:
            if group is None or name == "picked":
                return RowListing(report, find, sorting, size)
            rows = find()
            return RowListing(report, lambda: rows[among(rows, group)], sorting)

        return self._kept(name, make, *inputs)

    def _findings(self, name: str, column: str | None) -> Listing:
        report, rows = self.state.report, self.state.group_rows
        return self._kept(name, lambda: FindingListing(report, self._sorting, rows, column), column)

    def _lists(self) -> dict[str, Listing]:
        state, report, review = self.state, self.state.report, self.state.review
        lists = {}
        if comparison := state.comparison:
            lists["disputed"] = self._rows("disputed", lambda: comparison.disagreements, comparison)
            lists["flagged"] = self._rows("flagged", lambda: comparison.flagged, comparison)
        else:
            lists["findings"] = self._findings("findings", None)
        if self.pane.column is not None:
            lists["column"] = self._findings("column", self.pane.column)
        if replay := state.replay:
            lists["removed"] = self._rows("removed", lambda: replay.positions, replay)
        edition = review, state.review_edits
        unless_empty = {
            "closest": self._rows("closest", self._closest, comparison),
            "picked": self._rows("picked", lambda: self._picked, self._picked),
            "reviewed": self._rows("reviewed", review.positions, *edition, size=review.n_reviewed),
            "changed": self._rows(
                "changed", lambda: review.changed, *edition, size=review.n_changed
            ),
            "unscored": self._rows("unscored", lambda: report.unscored),
        }
        return lists | {name: rows for name, rows in unless_empty.items() if len(rows)}

    def _closest(self) -> Ints:
        """An empty list is easier to believe beside the rows that nearly made it."""
        report, group = self.state.report, self.state.group_rows
        rows = np.flatnonzero(report.is_scored) if group is None else group[report.is_scored[group]]
        if self.state.comparison or report.is_outlier[rows].any():
            return NO_ROWS
        if len(rows) <= CLOSEST_ROWS:
            return rows
        return rows[np.argpartition(-report.scores[rows], CLOSEST_ROWS)[:CLOSEST_ROWS]]

    def _update(self) -> None:
        state, pane, changed = self.state, self.pane, self._memo.changed
        if state.result is None:
            self._memo, self._picked = Memo(), NO_ROWS
            return
        if changed("result", state.result):
            pane.unfolded = None
        if changed("selected", state.selected):
            self._note_selection()
        self._name_finding()
        lists = self._lists()
        if changed("comparing", state.comparison is None) or pane.listed not in lists:
            pane.listed = next(iter(lists))
        basis = state.result, state.comparison, state.group_rows
        if moved := changed("selection", state.selected, state.finding, *basis):
            lists = self._with_selection(lists)
        if changed("replay", state.replay) and state.replay is not None:
            pane.listed = "removed"
        pane.lists = lists
        pane.scope = pane.scope if pane.scope in lists else "all"
        if changed("order", pane.listed, pane.order, pane.falling):
            pane.page, moved = 0, True
        pane.page = min(pane.page, max(len(lists[pane.listed]) - 1, 0) // PAGE_LINES)
        if moved:
            self._turn_to_selection(lists[pane.listed])

    def _note_selection(self) -> None:
        """Several rows that were selected outside the pane, as by a brush, become a list."""
        state = self.state
        if state.selected is self.pane.chosen and len(state.selected):
            return
        self._picked = NO_ROWS
        if len(state.selected) > 1 and state.finding is None:
            self._picked, self.pane.listed = state.selected, "picked"

    def _name_finding(self) -> None:
        """A row that was picked on a plot, or before a refit, stands for its own finding."""
        state = self.state
        if state.finding is None and len(state.selected) == 1 and not self._is_member():
            finding = state.report.finding_of(int(state.selected[0]))
            if finding is not None and len(finding.positions) == 1:
                state.select(state.selected, finding)

    def _is_member(self) -> bool:
        return self.pane.unfolded in self.state.report.findings_of(int(self.state.selected[0]))

    def _with_selection(self, lists: dict[str, Listing]) -> dict[str, Listing]:
        selected, finding = self.state.selected, self.state.finding
        if not len(selected) and finding is None:
            return lists
        for name in (self.pane.listed, next(iter(lists)), "picked", "flagged"):
            if name in lists and lists[name].rank_of(selected, finding) is not None:
                self.pane.listed = name
                return lists
        if len(selected):
            self._picked, self.pane.listed = selected, "picked"
        return self._lists()

    def _turn_to_selection(self, listing: Listing) -> None:
        state, pane, finding = self.state, self.pane, self.state.finding
        if finding is None and len(state.selected) > 1 and state.selected is pane.chosen:
            # Rows are being added with Shift, and the page must stay under the pointer.
            return
        if finding is None and len(state.selected) == 1 and isinstance(listing, FindingListing):
            finding = self._open_around(int(state.selected[0]))
        if (rank := listing.rank_of(state.selected, finding)) is not None:
            pane.page = rank // PAGE_LINES

    def _open_around(self, position: int) -> Finding | None:
        """Open the finding that a row is one of many in, at that row."""
        holders = self.state.report.findings_of(position)
        if self.pane.unfolded not in holders:
            self.pane.unfolded = next(iter(holders), None)
        if (opened := self.pane.unfolded) is not None:
            self.pane.member_page = int((opened.positions == position).argmax()) // MEMBER_LINES
        return opened
