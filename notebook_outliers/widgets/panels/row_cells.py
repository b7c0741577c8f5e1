"""One page of the table of rows, as HTML."""

from typing import Any

import numpy as np

from ..._numeric.arrays import Ints
from ...messages.wording import score
from ..runtime import button, tag
from ..state import ExplorerState
from .toolbar import swatch

Column = tuple[Any, list[Any]]


class RowCells:
    """Each method returns a column: its heading, and a cell for each row on the page."""

    def __init__(self, state: ExplorerState, positions: Ints, order: str, falling: bool) -> None:
        self._state, self._report = state, state.report
        self._positions, self._rows = (
            positions,
            np.where(state.report.is_scored[positions], positions, -1),
        )
        self._order, self._falling = order, falling

    def table(self) -> Any:
        """Return the whole page."""
        numbers = self._flags() if self._state.comparison else [self._scores(), self._stability()]
        columns = [self._names(), *numbers, self._reasons(), *self._decisions()]
        headings, cells = zip(*columns, strict=True)
        selected = np.isin(self._positions, self._state.selected)
        only = ".nbo-only" * (len(self._state.selected) == 1)
        # One row is a tab stop, and the arrow keys reach the others.
        stop = int(selected.argmax())
        rows = [
            tag(
                f"tr{only}",
                list(line),
                data_action="row",
                data_value=str(self._positions[i]),
                data_extends=True,
                aria_selected=str(selected[i]).lower(),
                tabindex=0 if i == stop else -1,
            )
            for i, line in enumerate(zip(*cells, strict=True))
        ]
        return tag("table.nbo-table", tag("thead", tag("tr", list(headings))), tag("tbody", rows))

    def _sorter(self, label: str, order: str, tooltip: str) -> Any:
        arrow = (" ↓" if self._falling else " ↑") if order == self._order else ""
        return tag("th.nbo-number", button(label + arrow, "sort", order, tooltip=tooltip))

    def _names(self) -> Column:
        names = self._report.table.row_names(self._positions)
        return tag("th", "Row"), [tag("td.nbo-clip", name, title=name) for name in names]

    def _scores(self) -> Column:
        scores = [score(self._report.scores[row]) if row >= 0 else "" for row in self._rows]
        heading = self._sorter("Score", "score", "Larger is odder. Click to sort")
        return heading, [tag("td.nbo-number", one) for one in scores]

    def _stability(self) -> Column:
        stability = self._state.stability
        tooltip = "How many settings of both methods flag the row. Click to sort"
        if stability is None:
            waiting = tag(
                "td.nbo-number.nbo-faint",
                "…",
                title="Not counted yet. On a long table, click the heading to count it",
            )
            cells = [waiting] * len(self._rows)
        else:
            votes = [f"{stability.votes[row]} of {stability.n_settings}" for row in self._rows]
            cells = [
                tag("td.nbo-number", words, title=f"Flagged under {words} settings")
                if row >= 0
                else tag("td")
                for row, words in zip(self._rows, votes, strict=True)
            ]
        return self._sorter("Stability", "stability", tooltip), cells

    def _flags(self) -> list[Column]:
        comparison = self._state.comparison
        verdicts = [(name, report.is_outlier) for name, report in comparison.reports.items()]
        if comparison.truth is not None:
            verdicts.append(("True label", comparison.truth))
        return [self._flag_column(name, flags) for name, flags in verdicts]

    def _flag_column(self, name: str, flags: Any) -> Column:
        flag = tag("td.nbo-centre", swatch(-1, title=f"{name}: outlier"))
        cells = [flag if row >= 0 and flags[row] == 1 else tag("td") for row in self._rows]
        return tag("th.nbo-centre", name), cells

    def _reasons(self) -> Column:
        reasons = self._report.reasons(self._positions)
        others = self._state.comparison.reports.values() if self._state.comparison else []
        for report in others:
            if not all(reasons):
                theirs = report.reasons(self._positions)
                reasons = [ours or other for ours, other in zip(reasons, theirs, strict=True)]
        ordinary = tag("td.nbo-reason.nbo-faint", "Not flagged")
        cells = [
            tag("td.nbo-reason.nbo-clip", one, title=one) if one else ordinary for one in reasons
        ]
        return tag("th", "Reason"), cells

    def _decisions(self) -> list[Column]:
        review = self._state.review
        pairs = list(
            zip(review.decisions(self._positions), review.notes(self._positions), strict=True)
        )
        cells = [
            tag(
                "td.nbo-decision.nbo-clip",
                tag(f"b.nbo-{one}", one) if one else None,
                note,
                title=note or None,
            )
            for one, note in pairs
        ]
        return [(tag("th", "Decision"), cells)] if any(map(any, pairs)) else []
