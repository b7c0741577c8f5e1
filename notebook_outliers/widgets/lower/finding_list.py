"""The list under the plots: findings or rows with their reasons, a page at a time."""

from collections.abc import Callable

import numpy as np

from ..._numeric.arrays import Ints
from ...findings import Finding
from ..runtime import LiveHtml, Scheduler, View, box, tag
from ..state import ExplorerState
from .list_entries import FindingLines, ListEntry, finding_entries, row_entries
from .list_lines import ListTable, pager
from .listings import FindingListing, Listing, among
from .profile import ProfileView
from .state import PAGE_LINES, PaneState, choose
from .walking import REVIEW_KEYS, decide, go_to, step

_STEPS = {
    "ArrowDown": 1,
    "ArrowUp": -1,
    "n": 1,
    "p": -1,
    "PageDown": PAGE_LINES,
    "PageUp": -PAGE_LINES,
}
_KEYS = [
    *_STEPS,
    *REVIEW_KEYS,
    *map(str.upper, REVIEW_KEYS),
    "ArrowLeft",
    "ArrowRight",
    "Home",
    "End",
]
_EMPTY = {
    "findings": "Nothing stands out under these settings. Closest lists the highest scores.",
    "column": "No finding blames this column.",
    "disputed": "The detectors agree on every row.",
    "flagged": "No detector flags any row.",
    "removed": "No row has been removed yet.",
}


class FindingList(View[ExplorerState]):
    """A click on a line selects its rows, and the keyboard works through the lines."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.pane = pane = state.part(PaneState)
        super().__init__(state, scheduler, pane)
        actions: dict[str, Callable[..., None]] = {
            "row": self._click_row,
            "member": self._click_row,
            "finding": self._click_finding,
            "unfold": self._open,
            "sort": self._sort,
            "page": lambda page: pane.update({"page": int(page)}),
            "member page": lambda page: pane.update({"member_page": int(page)}),
            "key": self._press,
        }
        self._html = LiveHtml(scheduler, "nbo-rows", "nbo-grow", actions=actions)
        self.widget = box(
            [self._html, self.adopt(ProfileView(state, scheduler)).widget], "nbo-body"
        )
        self._lines = FindingLines(state)
        self._entries: list[ListEntry] | None = None
        content = "lists listed page member_page stability review_edits unfolded"
        self.watch(content, self._forget_page)
        self.follow(f"{content} selected finding order falling", self._redraw)

    @property
    def _listing(self) -> Listing:
        return self.pane.lists[self.pane.listed]

    def _click_row(self, value: str, extend: bool = False) -> None:
        self._click(np.array([int(value)]), None, extend)

    def _click_finding(self, place: str, extend: bool = False) -> None:
        for finding in self.state.report.found[int(place) : int(place) + 1]:
            self._click(finding.positions, finding, extend)

    def _click(self, rows: Ints, finding: Finding | None, extend: bool) -> None:
        state, selected = self.state, self.state.selected
        if extend:
            merge = np.setdiff1d if among(rows, selected).all() else np.union1d
            choose(state, merge(selected, rows))
        else:
            choose(state, rows, finding)

    def _open(self, place: str) -> None:
        for finding in self.state.report.found[int(place) : int(place) + 1]:
            self._unfold(finding, finding is not self.pane.unfolded)

    def _unfold(self, finding: Finding, is_open: bool) -> None:
        with self.state.changing():
            self.pane.update({"unfolded": finding if is_open else None, "member_page": 0})
            choose(self.state, finding.positions, finding)

    def _sort(self, order: str) -> None:
        pane = self.pane
        with self.state.changing():
            pane.update({"falling": order != pane.order or not pane.falling, "order": order})
            self.state.wants_stability |= order == "stability"

    def _press(self, _: str, key: str, extend: bool = False) -> None:
        state, listing = self.state, self._listing
        key = key.lower() if len(key) == 1 else key
        with state.changing():
            if key in ("Home", "End"):
                go_to(state, listing, 0 if key == "Home" else len(listing))
            elif key in ("ArrowLeft", "ArrowRight"):
                finding = state.finding or self._holder()
                if finding is not None and len(finding.positions) > 1:
                    self._unfold(finding, key == "ArrowRight")
            elif key in _STEPS:
                self._step(_STEPS[key], into_members=key.startswith("Arrow"))
            elif decide(state, key):
                self._step(1, into_members=state.finding is None)

    def _holder(self) -> Finding | None:
        """Return the open finding, if the selection is one of the rows under it."""
        state, opened = self.state, self.pane.unfolded
        if state.finding or len(state.selected) != 1 or opened is None:
            return None
        is_shown = isinstance(self._listing, FindingListing)
        return opened if is_shown and state.selected[0] in opened.positions else None

    def _step(self, lines: int, into_members: bool) -> None:
        state, holder, opened = self.state, self._holder(), self.pane.unfolded
        if holder is not None:
            member = int((holder.positions == state.selected[0]).argmax()) + lines
            if into_members and member < 0:
                choose(state, holder.positions, holder)
            elif into_members and member < len(holder.positions):
                choose(state, holder.positions[member : member + 1])
            else:
                rank = self._listing.rank_of(holder.positions, holder) or 0
                go_to(state, self._listing, rank + lines)
        elif opened is not None and state.finding is opened and into_members and lines > 0:
            choose(state, opened.positions[:1])
        else:
            step(state, self._listing, lines)

    def _forget_page(self) -> None:
        self._entries = None

    def _page(self) -> list[ListEntry]:
        listing, start = self._listing, self.pane.page * PAGE_LINES
        if isinstance(listing, FindingListing):
            findings = listing[start : start + PAGE_LINES]
            return finding_entries(self.state, self.pane, findings, self._lines.of(findings))
        return row_entries(self.state, listing[start : start + PAGE_LINES])

    def _why_empty(self) -> str:
        comparison = self.state.comparison
        if self.pane.listed == "disputed" and comparison and len(comparison.reports) < 2:
            return "Only one detector could run, so there is nothing to compare."
        return _EMPTY[self.pane.listed]

    def _redraw(self) -> None:
        pane = self.pane
        if self._entries is None:
            self._entries = self._page()
        paging = pager("page", pane.page, PAGE_LINES, len(self._listing))
        content = (
            ListTable(self.state, pane, self._entries).html(paging)
            if self._entries
            else tag("div.nbo-empty", self._why_empty())
        )
        self._html.show(
            tag(
                "div.nbo-scroll",
                content,
                tabindex="0",
                aria_label="The list",
                data_key="list",
                data_page=f"{pane.listed} {pane.page} {pane.order} {pane.falling}",
                data_keyed="key",
                data_keys=" ".join(_KEYS),
            )
        )
