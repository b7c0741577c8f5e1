"""The Table view: the user's own rows and columns, to scroll, sort, filter and correct."""

from functools import lru_cache
from typing import Any

import numpy as np

from ..._numeric.arrays import Ints
from ...findings import Finding
from ...messages.remedies import Refusal
from ...messages.wording import count
from ...plotting.cell_marks import CellMark, CellMarks
from ..runtime import LiveHtml, Scheduler, View, box, menu, tag
from ..state import ExplorerState
from .grid import Grid
from .grid_content import GridContent
from .listings import FindingListing, Memo, Ranked, RowListing, Sorting, among
from .row_filter import matching, sort_keys
from .state import PaneState, choose
from .walking import REVIEW_HELP, REVIEW_KEYS, decide, go_to

_HELP = [
    *REVIEW_HELP,
    ("Enter", "Edit the cell"),
    ("Delete", "Make it a gap"),
    ("S, /", "Sort by this column, filter"),
]
_FILTER_TIP = 'A word, or a condition such as "mass > 5000" or "sex = missing". Join several with ;'


class TableView(View[ExplorerState]):
    """The cursor selects its row, and goes to whatever is selected elsewhere."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.pane = pane = state.part(PaneState)
        super().__init__(state, scheduler, pane)
        actions: dict[str, Any] = {
            "move": self._move,
            "sort": self._sort,
            "edit": self._edit,
            "key": self._press,
        }
        self.grid = Grid(scheduler, actions, [*REVIEW_KEYS, "Delete", "s", "/"])
        self._status = LiveHtml(scheduler, "nbo-row", "nbo-foot", actions={"filter": self._filter})
        self.widget = box([self.grid, self._status], "nbo-body", "nbo-column")
        self._memo, self._marks = Memo(), lru_cache(maxsize=1)(CellMarks)
        self._moving, self._complaint = False, ""
        self._visited: Finding | None = None
        self.follow(
            "result review_edits selected finding group_rows lists scope query sort_column "
            "sort_falling",
            self._redraw,
        )

    # The rows on show

    def _order(self) -> Ranked:
        state, pane = self.state, self.pane
        scope = pane.lists.get(pane.scope)
        # A refit moves the scores, and leaves the cells where they are.
        basis = state.report if pane.sort_column == 0 else state.report.table
        inputs = basis, state.group_rows, scope, pane.query, pane.sort_column, pane.sort_falling
        return self._memo.get("order", lambda: Ranked(self._sorted(self._kept())), *inputs)

    def _kept(self) -> Ints:
        table, scope = self.state.report.table, self.pane.lists.get(self.pane.scope)
        rows = self.state.group_rows
        if scope is not None:
            rows = np.unique(scope.positions)
        rows = np.arange(len(table)) if rows is None else rows
        self._complaint = ""
        try:
            return rows[matching(table, self.pane.query)[rows]]
        except Refusal as refusal:
            self._complaint = refusal.cause
            return rows[:0]

    def _sorted(self, rows: Ints) -> Ints:
        report, x = self.state.report, self.pane.sort_column
        if x is None:
            return rows
        table = report.table
        keys = (sort_keys(table.parsed[table.frame.columns[x - 1]]) if x else report.scores)[rows]
        return rows[np.argsort(-keys if self.pane.sort_falling else keys, kind="stable")]

    def _findings(self) -> FindingListing | RowListing:
        """Return the findings on the rows on show, which the keys walk through."""
        state, order, scope = self.state, self._order(), self.pane.lists.get(self.pane.scope)
        if scope is not None and not self.pane.query:
            return scope
        rows = order.numbers if len(order) < len(state.report.table) else None
        return self._memo.get(
            "findings", lambda: FindingListing(state.report, Sorting(), rows), state.report, order
        )

    def _under_cursor(self) -> tuple[Ints, str | None, CellMark | None]:
        """Return the row, if there is any, the column, and the cell's mark."""
        row = self._content.order[self.grid.y : self.grid.y + 1]
        column = self._content.column_at(self.grid.x)
        marks = self._content.marks.of_rows(row)
        return row, column, next((m for (_, name), m in marks.items() if name == column), None)

    # Gestures

    def _move(self, x: int, y: int, extend: bool) -> None:
        row, _, mark = self._under_cursor()
        is_its_own = mark is not None and len(mark.finding.positions) == 1
        self._moving = True
        try:
            if extend:
                choose(self.state, np.union1d(self.state.selected, row))
            else:
                choose(self.state, row, mark.finding if mark and is_its_own else None)
        finally:
            self._moving = False
        self._describe()

    def _sort(self, x: int) -> None:
        """A column goes through rising, falling and unsorted. The score starts with the oddest."""
        pane, first = self.pane, x == 0
        if x != pane.sort_column:
            pane.update({"sort_column": x, "sort_falling": first})
        elif pane.sort_falling == first:
            pane.sort_falling = not first
        else:
            pane.sort_column = None

    def _filter(self, _: str, text: str) -> None:
        self.pane.query = text.strip()

    def _edit(self, key: int, x: int, text: str) -> None:
        if (column := self._content.column_at(x)) is not None:
            self.state.review.correct(key, column, text)

    def _press(self, key: str) -> None:
        state, (row, column, mark) = self.state, self._under_cursor()
        before = state.finding
        with state.changing():
            if key in ("n", "p"):
                self._step(1 if key == "n" else -1)
            elif key == "s":
                self._sort(self.grid.x)
            elif key == "/":
                self._status.focus("filter")
            elif key in ("z", "y"):
                decide(state, key)
            elif key == "Delete":
                for position in row.tolist():
                    self._edit(position, self.grid.x, "")
            elif len(row):
                self._decide(key, row, column, mark)
        if key in ("n", "p") and state.finding is before:
            # The list has no further line, but the cursor may have wandered from its cell.
            self.grid.show(self._content, self._place_of_selection(self._order()))
            self._describe()

    def _decide(self, key: str, row: Ints, column: str | None, mark: CellMark | None) -> None:
        """Keys act on what the cursor is in: the selection if it is part of it, or else its row."""
        state = self.state
        is_whole_column = state.finding is not None and not len(state.finding.positions)
        if not (is_whole_column or among(row, state.selected).all()):
            choose(state, row)
        if key == "a" and mark and mark.finding is not state.finding:
            if column is not None and (value := mark.cells.suggestion) is not None:
                state.review.correct(int(row[0]), column, value)
        elif decide(state, key) and state.finding is not None:
            self._step(1)

    def _step(self, lines: int) -> None:
        """After a look around the table, go on from the finding that was last visited."""
        state, listing, last = self.state, self._findings(), self._visited
        rank = listing.rank_of(state.selected, state.finding)
        if rank is None and last is not None:
            rank = listing.rank_of(last.positions, last)
        go_to(state, listing, 0 if rank is None else rank + lines)

    # Drawing

    def _redraw(self) -> None:
        state, pane, memo, order = self.state, self.pane, self._memo, self._order()
        report = state.report
        self._content = GridContent(
            *(report, self._marks(report), state.review, order.numbers, state.selected),
            *(pane.sort_column, pane.sort_falling),
        )
        if memo.changed("visited in", report) or state.finding is not None:
            self._visited = state.finding
        asked = pane.scope, pane.query, pane.sort_column, pane.sort_falling
        cursor = (self.grid.x, 0) if memo.changed("asked", *asked) else None
        reselected = memo.changed("selection", state.selected, state.finding)
        reordered = memo.changed("ordered", order) and cursor is None
        if (reselected and not self._moving) or reordered:
            cursor = self._place_of_selection(order) or cursor
        self.grid.show(self._content, cursor)
        self._describe()

    def _place_of_selection(self, order: Ranked) -> tuple[int, int] | None:
        finding, names = self.state.finding, self.state.report.table.frame.columns
        blamed = [*(c.column for c in finding.cells[:1]), *finding.columns] if finding else []
        x = next((names.get_loc(name) + 1 for name in blamed if name in names), self.grid.x)
        if len(ranks := order.ranks(self.state.selected)):
            return x, int(ranks.min())
        return (x, self.grid.y) if finding else None

    def _describe(self) -> None:
        field = tag(
            "input",
            type="text",
            value=self.pane.query,
            placeholder="Filter",
            aria_label="Filter",
            aria_invalid="true" if self._complaint else None,
            title=_FILTER_TIP,
            data_change="filter",
            data_key="filter",
        )
        shown, total = len(self._content.order), len(self.state.report.table)
        size = count(total, "row") if shown == total else f"{shown:,} of {count(total, 'row')}"
        advice, reason = self._about_cursor()
        words = tag("b", advice) if advice else None, reason
        keys = [tag("div", tag("kbd", keys), meaning) for keys, meaning in _HELP]
        self._status.show(
            field,
            tag("span.nbo-clip.nbo-grow", *words, title=f"{advice} {reason}", role="status"),
            tag("span.nbo-faint.nbo-size", size),
            menu("Keys", "What the keys do in the table", keys),
        )

    def _about_cursor(self) -> tuple[str, str]:
        """Return what is known of the cell, and the reason of its finding or its row's."""
        state, grid = self.state, self.grid
        row, _, mark = self._under_cursor()
        if not len(row):
            return self._complaint, "" if self._complaint else "No row matches."
        (line,) = self._content.rows(slice(grid.y, grid.y + 1), slice(grid.x, grid.x + 1))
        finding = state.finding or (mark.finding if mark else state.report.finding_of(int(row[0])))
        reason = state.report.reason(finding) if finding else state.report.reasons(row)[0]
        hint = "" if len(state.selected) else "Click a cell, then press N for the first finding."
        return line["cells"][0].tip, reason or hint
