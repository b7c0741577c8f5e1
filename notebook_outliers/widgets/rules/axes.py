"""Which two axes the scatterplots show, and which part of them. This never refits."""

import numpy as np

from ...plotting.geometry import (
    COMPONENTS,
    Projection,
    axis_choices,
    best_projection,
    column_pair,
    principal_components,
)
from ...report import Report
from ..runtime import Rule, Scheduler
from ..state import ExplorerState


def projection_of(report: Report, state: ExplorerState) -> Projection:
    """Return the projection that the traits `x`, `y` and `log_axes` describe."""
    if COMPONENTS in (state.x, state.y):
        return principal_components(report)
    pair = column_pair(report, state.x, state.y)
    # Circles of a true distance are round on linear axes alone.
    return pair.with_log_axes() if state.log_axes and state.y_per_x is None else pair


def is_skewed(state: ExplorerState) -> bool:
    """Return whether `log_axes` makes any difference to the columns on show."""
    if state.result is None or COMPONENTS in (state.x, state.y):
        return False
    return any(column_pair(state.result, state.x, state.y).with_log_axes().logs)


class AxesKeeper(Rule[ExplorerState]):
    """Keeps `x` and `y` a sensible pair, and turns and moves the plot to a selected outlier."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._columns: list[str] | None = None
        self._axes = ("", "")
        self._scales = (state.log_axes, False)
        self._shown = (state.selected, state.finding)
        self.watch("result x y log_axes y_per_x selected finding", self._keep)

    def _keep(self) -> None:
        state = self.state
        if (report := state.result) is None:
            self._columns = None
            return
        if report.table.columns != self._columns or not self._has_axes(report):
            self._choose_axes(report)
        is_new = state.selected is not self._shown[0] or state.finding not in (None, self._shown[1])
        self._shown = (state.selected, state.finding)
        if is_new:
            self._turn(report)
        self._pair(report)
        scales = (state.log_axes, state.y_per_x is not None)
        # A zoom is kept in the units of the axes, so it cannot outlast them.
        if (state.x, state.y) != self._axes or (scales != self._scales and is_skewed(state)):
            state.window = None
        self._axes, self._scales = (state.x, state.y), scales
        if is_new:
            self._bring_into_view(report)

    def _has_axes(self, report: Report) -> bool:
        return {self.state.x, self.state.y} <= set(axis_choices(report.table))

    def _choose_axes(self, report: Report) -> None:
        state = self.state
        if self._columns is None or not {state.x, state.y} <= set(report.table.columns):
            state.x, state.y = best_projection(report).columns or (COMPONENTS, COMPONENTS)
            self._axes, state.window = (state.x, state.y), None
        self._columns = report.table.columns

    def _pair(self, report: Report) -> None:
        """Components come as a pair, so choosing or leaving them on one axis moves the other."""
        state = self.state
        if (state.x == COMPONENTS) == (state.y == COMPONENTS):
            return
        if COMPONENTS not in self._axes:
            state.x = state.y = COMPONENTS
            return
        other = next(name for name in report.table.columns if name not in (state.x, state.y))
        state.x, state.y = (other, state.y) if state.x == COMPONENTS else (state.x, other)

    def _turn(self, report: Report) -> None:
        state = self.state
        if len(state.selected) != 1 or len(report.table.columns) <= 2:
            return
        if report.is_outlier[position := int(state.selected[0])]:
            columns = report.explain(position).columns
            if columns and set(columns) != {state.x, state.y}:
                state.x, state.y = columns

    def _bring_into_view(self, report: Report) -> None:
        state, window = self.state, self.state.window
        if window is None or not len(state.selected):
            return
        x, y = projection_of(report, state).points(state.selected)
        if window.holds(x, y).any() or not np.isfinite(x + y).any():
            return
        state.window = window.centred_on(x[0], y[0]) if len(x) == 1 else None
