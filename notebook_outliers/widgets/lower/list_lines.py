"""The lines of one page of the list, as HTML."""

import numpy as np
from markupsafe import Markup

from ...export.lines import Line
from ...plotting.palette import OUTLIER_COLOUR
from ..runtime import button, tag
from ..state import ExplorerState
from .list_entries import ListEntry
from .listings import among
from .state import MEMBER_LINES, PaneState


def pager(action: str, page: int, size: int, total: int) -> Markup | None:
    """Return the range on show between the buttons that turn the page, unless there is only one."""
    if total <= size:
        return None
    start, stop = page * size, min((page + 1) * size, total)
    back, on = (
        button(sign, action, page + by, tooltip=tip, aria_label=tip, disabled=off, data_key=key)
        for sign, by, tip, off, key in [
            ("‹", -1, "Previous page", start == 0, f"{action} back"),
            ("›", 1, "Next page", stop == total, f"{action} on"),
        ]
    )
    return tag("span.nbo-paging", back, f"{start + 1:,}–{stop:,} of {total:,}", on)


class ListTable:
    """Draws entries. Columns that no entry fills are left out."""

    def __init__(self, state: ExplorerState, pane: PaneState, entries: list[ListEntry]) -> None:
        self._state, self._pane, self._entries = state, pane, entries
        self._has_decisions = any(one.line.decision or one.line.note for one in entries)
        self._verdicts = {}
        if comparison := state.comparison:
            self._verdicts = {name: one.is_outlier for name, one in comparison.reports.items()}
            if comparison.truth is not None:
                self._verdicts["True label"] = comparison.truth == 1

    def html(self, paging: Markup | None) -> Markup:
        """Return the table, with `paging` in its heading."""
        score = self._sorter("Score", "score", "Larger is odder")
        headings = [
            tag("th", "Row"),
            [tag("th.nbo-centre", name) for name in self._verdicts] or score,
            self._sorter("Stability", "stability", "Under how many settings the row is flagged"),
            tag("th", "Reason", paging),
            tag("th", "Decision") if self._has_decisions else None,
        ]
        rows = []
        for entry, following in zip(self._entries, [*self._entries[1:], None], strict=True):
            rows.append(self._row(entry))
            if entry.is_member and not (following and following.is_member):
                rows.append(self._member_paging())
        return tag("table.nbo-table", tag("thead", tag("tr", headings)), tag("tbody", rows))

    def _sorter(self, label: str, order: str, tooltip: str) -> Markup:
        arrow = (" ↓" if self._pane.falling else " ↑") if order == self._pane.order else ""
        sort = button(label + arrow, "sort", order, tooltip=f"{tooltip}. Click to sort")
        return tag("th.nbo-number", sort)

    def _member_paging(self) -> Markup:
        total = len(self._pane.unfolded.positions) if self._pane.unfolded else 0
        paging = pager("member page", self._pane.member_page, MEMBER_LINES, total)
        return tag("tr.nbo-member", tag("td", paging, colspan=5)) if paging else Markup()

    def _row(self, entry: ListEntry) -> Markup:
        line, state = entry.line, self._state
        is_selected = self._is_selected(entry)
        alone = is_selected and (state.finding is not None or len(state.selected) == 1)
        action, value = self._target(entry)
        return tag(
            "tr" + ".nbo-only" * alone + ".nbo-member" * entry.is_member,
            tag("td.nbo-clip", self._opener(entry, value), line.name, title=line.name),
            self._flags(entry) or tag("td.nbo-number", line.score),
            self._votes(line),
            _reason(line),
            _decision(line) if self._has_decisions else None,
            data_action=action,
            data_value=str(value),
            data_extends=True,
            aria_selected=str(is_selected).lower(),
        )

    def _is_selected(self, entry: ListEntry) -> bool:
        state = self._state
        if state.finding is not None and (entry.finding is not None or entry.is_member):
            return entry.finding is state.finding
        rows = entry.positions
        return 0 < len(rows) <= len(state.selected) and bool(among(rows, state.selected).all())

    def _target(self, entry: ListEntry) -> tuple[str, int]:
        """A line goes by its row where it can, since a refit may renumber the findings."""
        report, finding = self._state.report, entry.finding
        if finding is None:
            return "member" if entry.is_member else "row", int(entry.positions[0])
        if len(rows := finding.positions) == 1 and report.finding_of(int(rows[0])) is finding:
            return "row", int(rows[0])
        return "finding", report.found.place_of(finding)

    def _opener(self, entry: ListEntry, place: int) -> Markup | None:
        if len(entry.positions) < 2:
            return None
        is_open = entry.finding is self._pane.unfolded
        tip = "Hide its rows" if is_open else "List its rows"
        # A button would take the keyboard from the list, and lose it when the page turns.
        return tag(
            "span",
            tag("span.nbo-chevron"),
            role="button",
            title=tip,
            aria_expanded=str(is_open).lower(),
            data_action="unfold",
            data_value=str(place),
        )

    def _flags(self, entry: ListEntry) -> list[Markup]:
        style = f"background:{OUTLIER_COLOUR}"
        return [
            tag(
                "td.nbo-centre",
                tag("span.nbo-swatch.nbo-odd", style=style),
                title=f"{name}: outlier",
            )
            if np.any(flags[entry.positions])
            else tag("td")
            for name, flags in self._verdicts.items()
        ]

    def _votes(self, line: Line) -> Markup:
        if self._state.stability is None:
            tip = "Not counted yet. On a long table, click the heading to count it"
            return tag("td.nbo-number.nbo-faint", "…", title=tip)
        words = f"Flagged under {line.votes} settings" if line.votes else None
        return tag("td.nbo-number", line.votes, title=words)


def _reason(line: Line) -> Markup:
    if not line.reason:
        return tag("td.nbo-reason.nbo-faint", "Not flagged")
    repair = tag("span.nbo-repair", f"→ {line.suggestion}", title="The suggested repair")
    words = tag("span.nbo-clip", line.reason, title=line.reason)
    return tag("td.nbo-reason", tag("div", words, repair if line.suggestion else None))


def _decision(line: Line) -> Markup:
    chip = tag(f"b.nbo-{line.decision}", line.decision) if line.decision else None
    return tag("td.nbo-decision.nbo-clip", chip, line.note, title=line.note or None)
