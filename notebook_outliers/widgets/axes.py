"""Which two axes the scatterplots show. A change of axes never refits."""

from ..plotting.geometry import (
    ROW_AXIS,
    Projection,
    best_projection,
    column_pair,
    principal_components,
)
from ..report import Report
from ..tables import Table
from .scheduling import Scheduler
from .state import COMPONENTS, ExplorerState
from .view import View


def axis_choices(table: Table) -> list[str]:
    """Return what an axis can show, the measured columns first."""
    components = [COMPONENTS] if len(table.columns) > 1 else []
    return list(dict.fromkeys([*table.columns, *components, *table.candidates, ROW_AXIS]))


def axes_for(report: Report, state: ExplorerState) -> dict[str, str]:
    """Return `x` and `y` for a new set of columns: those on show if they are still measured."""
    columns = report.table.columns
    if state.result is not None and {state.x, state.y} <= set(columns):
        return {}
    x, y = best_projection(report).columns or (COMPONENTS, COMPONENTS)
    return {"x": x, "y": y}


def projection_of(report: Report, state: ExplorerState) -> Projection:
    """Return the projection that the traits `x`, `y` and `log_axes` describe."""
    if COMPONENTS in (state.x, state.y):
        return principal_components(report)
    pair = column_pair(report, state.x, state.y)
    # Circles of a true distance are round on linear axes alone.
    return pair.with_log_axes() if state.log_axes and state.y_per_x is None else pair


def is_skewed(state: ExplorerState) -> bool:
    """Return whether `log_axes` makes any difference to the columns on show."""
    if state.result is None or not {state.x, state.y} <= {*state.result.table.candidates, ROW_AXIS}:
        return False
    return any(column_pair(state.result, state.x, state.y).with_log_axes().logs)


class AxesKeeper(View[ExplorerState]):
    """Keeps `x` and `y` a sensible pair, and turns them to whatever exposes a selected outlier."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.watch("x", lambda: self._pair("x", "y"))
        self.watch("y", lambda: self._pair("y", "x"))
        self.watch("selected", self._turn)
        self.watch("log_axes y_per_x", self._rescale)

    def _rescale(self) -> None:
        """A zoom is kept in the units of the axes, so it cannot outlast them."""
        if self.state.window and is_skewed(self.state):
            self.state.window = None

    def _pair(self, moved: str, other: str) -> None:
        state = self.state
        shown = getattr(state, moved)
        with state.hold_trait_notifications():
            state.window = None
            if shown == COMPONENTS:
                setattr(state, other, COMPONENTS)
            elif getattr(state, other) == COMPONENTS:
                setattr(state, other, next(c for c in state.table.columns if c != shown))

    def _turn(self) -> None:
        state, report = self.state, self.state.result
        if report is None or len(state.selected) != 1 or len(report.table.columns) <= 2:
            return
        (row,) = report.table.matrix_rows(state.selected)
        if row < 0 or not report.is_outlier[row]:
            return
        columns = report.explain(int(state.selected[0])).columns
        if set(columns) != {state.x, state.y}:
            with state.hold_trait_notifications():
                state.x, state.y = columns
