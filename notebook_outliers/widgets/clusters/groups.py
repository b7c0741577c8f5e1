"""The verdict on each whole group, which the user may overrule."""

from typing import Any

from ..markup import LiveHtml, segments, tag
from ..panels.toolbar import swatch
from ..scheduling import Scheduler
from ..view import View

_VERDICTS = [
    ("keep", "Keep", "Treat this group as a cluster"),
    ("flag", "Flag", "Flag all its rows"),
]


class GroupTable(View[Any]):
    """Each group's size and verdict, and under them the distances between the groups."""

    def __init__(self, state: Any, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions = {"verdict": self._overrule, "group": self._select}
        self.widget = LiveHtml(scheduler, "nbo-column", "nbo-grow", actions=actions)
        self.follow("result", self._redraw)

    def _overrule(self, value: str) -> None:
        group, verdict = value.split()
        verdicts = {**(self.state.group_verdicts or {}), int(group): verdict == "flag"}
        self.state.group_verdicts = verdicts

    def _select(self, group: str) -> None:
        report = self.state.result
        self.state.select(report.table.rows[report.detector.group_labels_ == int(group)])

    def _redraw(self) -> None:
        detector = self.state.result.detector
        groups = detector.groups_
        marks = [[swatch(one.cluster), one.Index] for one in groups.itertuples()]
        headings = [
            tag("th", "Group"),
            tag("th.nbo-number", "Rows"),
            tag(
                "th.nbo-number",
                "Away",
                title="Distance from the nearest main group, in its spreads",
            ),
            tag("th", "Verdict"),
        ]
        rows = [_row(one, mark) for one, mark in zip(groups.itertuples(), marks, strict=True)]
        verdicts = tag("table.nbo-table", tag("thead", tag("tr", headings)), tag("tbody", rows))
        between = _distances(detector.group_distances_.to_numpy(), marks) if len(groups) > 1 else []
        self.widget.show(tag("div.nbo-scroll", verdicts, between))


def _row(group: Any, mark: list[Any]) -> Any:
    choices = [(f"{group.Index} {value}", label, tip) for value, label, tip in _VERDICTS]
    verdict = f"{group.Index} {'flag' if group.outlying else 'keep'}"
    return tag(
        "tr",
        tag("td", mark),
        tag("td.nbo-number", f"{group.size:,}"),
        tag(
            "td.nbo-number",
            tag("span.nbo-faint", "main") if group.main else f"{group.distance:.1f}",
        ),
        tag("td", segments("verdict", choices, verdict)),
        title=f"{group.why.rstrip('.')}. Click to select its rows.",
        data_action="group",
        data_value=str(group.Index),
        tabindex=0,
    )


def _distances(distances: Any, marks: list[list[Any]]) -> list[Any]:
    head = tag("tr", tag("th"), [tag("th.nbo-number", mark) for mark in marks])
    rows = [
        tag("tr", tag("td", mark), [tag("td.nbo-number", f"{value:.1f}") for value in line])
        for mark, line in zip(marks, distances, strict=True)
    ]
    caption = "Typical distance of each group's rows (down) from each group (across)"
    return [tag("div.nbo-caption.nbo-apart", caption), tag("table.nbo-table", head, rows)]
