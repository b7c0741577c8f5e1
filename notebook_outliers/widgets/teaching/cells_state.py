"""A table with wrong cells, and the rule that asks each method what it finds there."""

from functools import partial

from traitlets import Bool, Bunch, Dict, Float, Instance, Int, validate

from ...report import detect
from ...study.cell_errors import MAX_COLUMNS, MethodResult, SpoiltTable
from ...study.contamination import ESTIMATORS
from ..runtime import Rule, Scheduler
from .standalone import StandaloneState, within

MAX_SHARE, MAX_SIZE = 0.1, 10


class CellsState(StandaloneState):
    """`checked` is None while the cell checks are off, or still at work."""

    share = Float(0.01, help="The share of wrong cells")
    n_columns = Int(MAX_COLUMNS, help="The number of columns")
    size = Float(6.0, help="The size of the errors")
    check_cells = Bool(False)

    table = Instance(SpoiltTable)
    outcomes: "Dict[str, MethodResult]" = Dict(help="What each estimator of whole rows finds.")
    checked = Instance(MethodResult, allow_none=True)

    @property
    def on_show(self) -> dict[str, MethodResult]:
        """The estimators' outcomes, and under "cells" that of the checks once it is known."""
        return self.outcomes | ({} if self.checked is None else {"cells": self.checked})

    def settle(self) -> None:
        """Wait for the cell checks, if they are on."""
        if self.check_cells and self.checked is None:
            self.checked = outcome_of_checks(self.table)

    @validate("share")
    def _check_share(self, proposal: Bunch) -> float:
        return float(within(proposal, 0, MAX_SHARE, ".0%"))

    @validate("n_columns")
    def _check_columns(self, proposal: Bunch) -> int:
        return int(within(proposal, 2, MAX_COLUMNS))

    @validate("size")
    def _check_size(self, proposal: Bunch) -> float:
        return float(within(proposal, 1, MAX_SIZE))


def outcome_of_checks(table: SpoiltTable) -> MethodResult:
    """Return what `detect` finds with its default settings. It is not told the truth."""
    report = detect(table.frame())
    return table.outcome_of_cells(report.is_outlier, report.cells())


class Judging(Rule[CellsState]):
    """Draws the table and fits the estimators at once. The cell checks follow."""

    def __init__(self, state: CellsState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._lane = self.lane()
        self.follow("share n_columns size", self._draw_table)
        self.follow("table check_cells", self._check)

    def _draw_table(self) -> None:
        state = self.state
        state.table = table = SpoiltTable.draw(state.n_columns, state.share, state.size)
        state.outcomes = {name: table.outcome_of(name) for name in ESTIMATORS}

    def _check(self) -> None:
        state = self.state
        self._lane.cancel()
        state.checked = None
        if state.check_cells:
            work = partial(outcome_of_checks, state.table)
            self._lane.submit(work, partial(setattr, state, "checked"))
