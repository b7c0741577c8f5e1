"""The Columns view: what each column holds and is for, and what the user knows about it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from markupsafe import Markup

from ...messages.remedies import Refusal
from ...plotting.cell_marks import written
from ...tables import by_column_name
from ...tables.columns import Column, cell_text
from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState
from .column_summary import Summary, summarise
from .list_lines import pager
from .row_filter import typed_value
from .state import PaneState

PAGE_COLUMNS = 30
_ROLE_TIPS = {
    "measurement": "A quantity that is checked and measured",
    "angle": "A compass direction, in which 359 is next to 1",
    "category": "A label that gives context to the other columns",
    "date": "A date or a time",
    "identifier": "Names the row, and is not measured",
    "text": "Free text, which is not checked",
    "unused": "Left out altogether",
}
_HEADINGS = {
    "Column": None,
    "Role": "What the column is used for",
    "Distribution": "From the lowest value to the highest, or the commonest levels",
    "Gaps": "Cells that are empty or hold a code for missing",
    "Findings": "Findings that blame the column",
    "Allowed range": "A value outside it is always flagged. Leave an end empty to keep it open",
    "Missing codes": "Values that stand for a gap, such as 0, -999",
}


class ColumnsView(View[ExplorerState]):
    """A line for each column. A change of its role, range or codes refits."""

    widget: LiveHtml

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.pane = pane = state.part(PaneState)
        super().__init__(state, scheduler, pane)
        actions: dict[str, Callable[..., None]] = {
            "role": self._set_role,
            "low": lambda name, text: self._set_end(name, 0, text),
            "high": lambda name, text: self._set_end(name, 1, text),
            "codes": self._set_codes,
            "gaps": lambda name: pane.update(
                {"view": "Table", "scope": "all", "query": f"{name} = missing"}
            ),
            "blamed": lambda name: pane.update(
                {"view": "Findings", "column": name, "listed": "column"}
            ),
            "page": lambda page: pane.update({"column_page": int(page)}),
        }
        self.widget = LiveHtml(scheduler, "nbo-body", "nbo-column-list", actions=actions)
        self._summaries: WeakKeyDictionary[Column, dict[str, Summary]] = WeakKeyDictionary()
        self._blamed: Counter[str] | None = None
        self._counting = self.lane()
        self.follow("result", self._recount)
        self.watch("roles ranges missing column_page", self._redraw)

    def _declared(self, given: Mapping[Any, Any] | None) -> dict[str, Any]:
        return by_column_name(self.state.report.table.source, given or {})

    def _set_role(self, name: str, text: str) -> None:
        self.state.roles = self._declared(self.state.roles) | {name: text}

    def _set_end(self, name: str, end: int, text: str) -> None:
        column, ranges = self.state.report.table.parsed[name], self._declared(self.state.ranges)
        ends = list(ranges.pop(name, (None, None)))
        ends[end] = _typed(column, text) if text.strip() else None
        if None not in ends:
            low, high = (typed_value(column, cell_text(one)) for one in ends)
            if low > high:
                raise Refusal(
                    f"The range of {name} cannot start at {ends[0]} and end at {ends[1]}."
                )
        self.state.ranges = ranges if ends == [None, None] else ranges | {name: tuple(ends)}

    def _set_codes(self, name: str, text: str) -> None:
        column, missing = self.state.report.table.parsed[name], self._declared(self.state.missing)
        words = filter(None, map(str.strip, re.split("[;,]", text)))
        missing[name] = [_code(column, word) for word in dict.fromkeys(words)]
        self.state.missing = {name: codes for name, codes in missing.items() if codes != []}

    def _recount(self) -> None:
        """Findings on single rows are worked out on request, which is slow for thousands."""
        found, self._blamed = self.state.report.found, None
        self._counting.submit(
            lambda: Counter(name for finding in found for name in finding.columns),
            self._show_counts,
        )
        if self._blamed is None:
            self._redraw()

    def _show_counts(self, blamed: Counter[str]) -> None:
        self._blamed = blamed
        self._redraw()

    def _redraw(self) -> None:
        state = self.state
        names = list(state.report.table.frame.columns)
        page = min(self.pane.column_page, (len(names) - 1) // PAGE_COLUMNS)
        paging = pager("page", page, PAGE_COLUMNS, len(names))
        headings = [
            tag("th", label, paging if label == "Distribution" else None, title=tip)
            for label, tip in _HEADINGS.items()
        ]
        ranges = self._declared(state.ranges)
        lines = [self._line(name, ranges) for name in names[page * PAGE_COLUMNS :][:PAGE_COLUMNS]]
        table = tag("table.nbo-table", tag("thead", tag("tr", headings)), tag("tbody", lines))
        self.widget.show(tag("div.nbo-scroll", table, data_key="columns", data_page=page))

    def _line(self, name: str, ranges: Mapping[str, Any]) -> Markup:
        table = self.state.report.table
        column, role = table.parsed[name], table.roles[name]
        known = self._summaries.setdefault(column, {})
        summary = known[role] = known.get(role) or summarise(column, role)
        roles = [
            tag("option", one, value=one, selected=one == role, title=_ROLE_TIPS[one])
            for one in dict.fromkeys([*column.possible_roles, role])
        ]
        ends = [written(table, name, end) for end in ranges.get(name, (None, None))]
        low, high = (
            _field(action, name, text, f"{label} allowed {name}")
            for action, text, label in zip(
                ("low", "high"), ends, ("Lowest", "Highest"), strict=True
            )
        )
        codes = ", ".join(map(cell_text, table.choices.missing.get(name, ())))
        n_blamed = None if self._blamed is None else self._blamed[name]
        return tag(
            "tr" + ".nbo-unused" * (role == "unused"),
            tag("td.nbo-clip", name, title=name),
            tag("td", tag("select", roles, **_named("role", name, f"Role of {name}"))),
            tag("td.nbo-spread", _distribution(summary)),
            _count(summary.n_gaps, "gaps", name, "Show these rows in the table"),
            _count(n_blamed, "blamed", name, "List these findings"),
            tag("td.nbo-range", [low, "to", high] if column.kind in ("number", "date") else None),
            tag("td.nbo-codes", _field("codes", name, codes, f"Codes for missing in {name}")),
            data_key=f"column {name}",
        )


def _typed(column: Column, text: str) -> Any:
    """Return a value as plain data: a number, or a date as it was typed."""
    value = typed_value(column, text := text.strip())
    return text if column.kind == "date" else int(value) if value.is_integer() else value


def _code(column: Column, word: str) -> Any:
    """A code among numbers may itself be a word, such as "refused"."""
    try:
        return _typed(column, word) if column.kind == "number" else word
    except Refusal:
        return word


def _named(action: str, name: str, label: str) -> dict[str, str]:
    return {"data_change": action, "data_value": name, "aria_label": label, "title": label}


def _field(action: str, name: str, text: str, label: str) -> Markup:
    return tag("input", type="text", value=text, **_named(action, name, label))


def _distribution(summary: Summary) -> Markup:
    first, last = (tag("span.nbo-clip", end, title=end) for end in (summary.first, summary.last))
    return tag("div", first, summary.picture, last)


def _count(number: int | None, action: str, name: str, tooltip: str) -> Markup:
    if not number:
        return tag("td.nbo-number.nbo-faint", "…" if number is None else "–")
    return tag("td.nbo-number", button(f"{number:,}", action, name, tooltip=tooltip))
