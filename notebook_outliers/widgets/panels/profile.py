"""One selected row against the rows like it, column by column."""

from typing import Any

import numpy as np

from ...plotting.palette import cluster_colour
from ...tables import Table
from ..runtime import LiveHtml, Scheduler, View, tag
from ..state import ExplorerState
from .toolbar import swatch

MAX_COLUMNS = 30


class Profile(View[ExplorerState]):
    """A bar for the usual range of each column, and a mark for the row's own value."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.widget = LiveHtml(scheduler, "nbo-profile")
        self.follow("selected result", self._redraw)

    def _redraw(self) -> None:
        report, selected = self.state.report, self.state.selected
        if len(selected) != 1:
            self.widget.show()
            return
        explanation = report.explain(int(selected[0]))
        profile = explanation.profile
        order = np.lexsort((-profile["deviation"].abs().fillna(np.inf), ~profile["blamed"]))
        lines = profile.iloc[order[:MAX_COLUMNS]].itertuples()
        rows = [_line(report.table, line, explanation.cluster or 0) for line in lines]
        head = tag(
            "tr",
            tag("th.nbo-clip", tag("b", explanation.name), colspan=2),
            tag("th", "Rows like it", title=f"The usual range among {explanation.n_peers:,} rows"),
        )
        self.widget.show(tag("table.nbo-table", tag("thead", head), tag("tbody", rows)))


def _line(table: Table, line: Any, cluster: int) -> Any:
    column, known = line.Index, np.isfinite(line.value)
    margin = (line.high - line.low) / 2 or abs(line.low) or 1.0
    value = line.value if known else line.median
    left, right = min(line.low - margin, value), max(line.high + margin, value)
    low, high, at = (100 * (one - left) / (right - left) for one in (line.low, line.high, value))
    band = f"left:{low:.1f}%;width:{high - low:.1f}%;background:{cluster_colour(cluster)}"
    place = f"left:{at:.1f}%"
    mark = swatch(-1, style=place) if line.blamed else tag("span.nbo-swatch", style=place)
    usual = f"{table.write(column, line.low)} to {table.write(column, line.high)}"
    written = table.write(column, line.value) if known else "missing"
    return tag(
        "tr",
        tag("td.nbo-clip", column),
        tag("td.nbo-number", tag("b", written) if line.blamed else written),
        tag("td", tag("div.nbo-track", tag("span.nbo-usual", style=band), mark if known else None)),
        title=f"{column}: rows like it have {usual}",
    )
