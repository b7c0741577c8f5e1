"""The cell playground's controls, its map of the table, and the scores of the methods."""

import numpy as np
from markupsafe import Markup

from ..._numeric.arrays import Mask
from ...messages.wording import count
from ...study.cell_errors import CORRELATION, MAX_COLUMNS, N_ROWS
from ..runtime import LiveHtml, Scheduler, View, box, checkbox, steps, tag
from .cells_state import MAX_SHARE, MAX_SIZE, CellsState
from .looks import CHECKS_COLOUR, PLANTED_COLOUR, method_colour, method_label
from .markup import key, score_table


class CellsScreen(View[CellsState]):
    """Settings, map and scores."""

    def __init__(self, state: CellsState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        shares = [step / 200 for step in range(round(200 * MAX_SHARE) + 1)]
        widths, sizes = list(range(2, MAX_COLUMNS + 1)), list(range(1, MAX_SIZE + 1))
        controls = [
            steps(self, "share", "Wrong cells", shares, "The chance for each cell", percent=True),
            steps(self, "n_columns", "Columns", widths, "How wide the table is"),
            steps(self, "size", "Size of errors", sizes, "In standard deviations, up or down"),
            checkbox(
                self, "check_cells", "Check cells", "Judge single cells first, as detect does"
            ),
        ]
        self._map = LiveHtml(scheduler, "nbo-column", "nbo-grow", "nbo-cell-picture")
        self._scores = LiveHtml(scheduler, "nbo-scores", "nbo-side")
        settings = box(controls, "nbo-column", "nbo-settings")
        self.widget = box([settings, self._map, self._scores], "nbo-teaching")
        self.follow("outcomes checked", self._draw_map)
        self.follow("outcomes checked check_cells", self._draw_scores)

    def _draw_map(self) -> None:
        table, checked = self.state.table, self.state.checked
        order = table.worst_first()
        layers = {PLANTED_COLOUR: table.wrong[order]}
        keys = [key(PLANTED_COLOUR, "wrong cell")]
        if checked is not None:
            layers[CHECKS_COLOUR] = checked.cells[order]
            keys.append(key(CHECKS_COLOUR, "flagged cell"))
        panels = [_panel(f"{N_ROWS} rows, the worst first", layers)]
        panels += [
            _panel(method_label(name), {method_colour(name): outcome.rows[order, None]})
            for name, outcome in self.state.on_show.items()
        ]
        self._map.show(
            tag("div.nbo-row", keys, tag("span.nbo-faint.nbo-last", "Rows flagged by")),
            tag("div.nbo-cell-panels.nbo-grow", panels),
        )

    def _draw_scores(self) -> None:
        state, table = self.state, self.state.table
        n_touched, rows = int(table.touched.sum()), []
        for name, outcome in state.on_show.items():
            found, others, correlation = table.score(outcome)
            label = key(method_colour(name), method_label(name))
            rows.append([label, f"{found} of {n_touched}", others, f"{correlation:.2f}"])
        spoilt = (
            f"{table.wrong.mean():.1%} of the cells spoil {table.touched.mean():.0%} of the rows."
        )
        self._scores.show(
            tag("div.nbo-headline", spoilt, role="status"),
            score_table(["Flagged by", "Spoilt", "Others", "r"], rows),
            tag("div.nbo-caption", self._caption()),
        )

    def _caption(self) -> str:
        state = self.state
        meaning = (
            f"r is the mean correlation as each method estimates it. The truth is {CORRELATION}."
        )
        if state.checked is None:
            return f"{meaning} Checking the cells…" if state.check_cells else meaning
        wrong, flagged = state.table.wrong, state.checked.cells
        return (
            f"{meaning} The checks flag {(flagged & wrong).sum()} of "
            f"{count(wrong.sum(), 'wrong cell')}, and {count((flagged & ~wrong).sum(), 'other')}."
        )


def _panel(heading: str, layers: dict[str, Mask]) -> Markup:
    """Each further layer fills less of a cell's width, so that those beneath still show."""
    paths = []
    for depth, (colour, cells) in enumerate(layers.items()):
        inset = 0.03 + 0.3 * depth
        width = f"{1 - 2 * inset:.2f}"
        boxes = (f"M{x + inset:.2f} {y}h{width}v1h-{width}z" for y, x in np.argwhere(cells))
        paths.append(tag("path", d="".join(boxes), fill=colour))
    look = {"viewBox": f"0 0 {cells.shape[1]} {N_ROWS}", "preserveAspectRatio": "none"}
    return tag("div", tag("span.nbo-faint", heading), tag("svg", paths, **look))
