"""The upper triangle of distances between rows, for a small table or a selection."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..runtime import LiveHtml, Scheduler, View, tag
from ..state import ExplorerState

MAX_ROWS = 50


class DistanceMatrix(View[ExplorerState]):
    """Distances up to T are tinted. A click on one selects its two rows."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions = {"pair": lambda pair: state.select([int(one) for one in pair.split()])}
        self.widget = LiveHtml(scheduler, "nbo-column", "nbo-grow", actions=actions)
        self.follow("result selected", self._redraw)

    def _redraw(self) -> None:
        report = self.state.report
        table, detector = report.table, report.detector
        seen = report.seen
        rows = np.arange(len(seen.positions))
        if len(rows) > MAX_ROWS:
            rows = np.flatnonzero(np.isin(seen.positions, self.state.selected))
        if not 2 <= len(rows) <= MAX_ROWS:
            words = f"Select 2 to {MAX_ROWS} rows to read the distances between them."
            self.widget.show(tag("div.nbo-empty", words))
            return
        points = detector.space_.transform(seen.matrix[rows])
        distances, positions = cdist(points, points), seen.positions[rows]
        names = table.row_names(positions)
        style = ".2f" if 10 <= distances.max() < 1e7 else "#.3g"

        def cell(i: int, j: int) -> Any:
            if j <= i:
                return tag("td")
            return tag(
                "td.nbo-linked" if distances[i, j] <= detector.threshold_ else "td",
                format(distances[i, j], style),
                data_action="pair",
                data_value=f"{positions[i]} {positions[j]}",
            )

        def heading(name: str) -> Any:
            return tag("th.nbo-clip", name, title=name)

        body = [
            tag("tr", heading(name), [cell(i, j) for j in range(1, len(rows))])
            for i, name in enumerate(names[:-1])
        ]
        head = tag("thead", tag("tr", [heading(name) for name in ["", *names[1:]]]))
        units = "scaled units" if detector.scale else "the table's units"
        self.widget.show(
            tag(
                "div.nbo-scroll.nbo-grow",
                tag("table.nbo-table.nbo-matrix", head, tag("tbody", body)),
            ),
            tag("div.nbo-caption", f"In {units}. Tinted pairs are within T."),
        )
