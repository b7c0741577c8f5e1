"""The box that turns the checks of single cells off, to show a method alone."""

import ipywidgets

from ...report import Options
from ..runtime import Scheduler, View, bind, lean
from ..state import ExplorerState


class CellChecksBox(View[ExplorerState]):
    """While `cells` is "auto", the tick shows what that comes to for the detector in use."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        tick = lean(
            ipywidgets.Checkbox,
            description="Check cells",
            tooltip="Also look for single odd cells. Untick it to see the method alone",
            indent=False,
        )
        self.widget = bind(self, tick, "cells", read=self._is_on, write=self._turn, also="result")

    def _is_on(self) -> bool:
        return self._comes_to(self.state.cells)

    def _turn(self, is_on: bool) -> None:
        self.state.cells = "auto" if is_on == self._comes_to("auto") else is_on

    def _comes_to(self, cells: bool | str) -> bool:
        state = self.state
        recipe = state.result.recipe if state.result else state.methods[state.method].template
        return Options(cells).checks_cells(recipe)
