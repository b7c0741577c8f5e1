"""Traits of an explorer that are read off its state whenever they are asked for."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from traitlets import TraitError, TraitType

from ..messages.wording import listing
from ..report import Report
from .state import ExplorerState, Labels


class SettledReport(TraitType[Report, Report]):
    """Reading it waits for the fit in hand, so that it always matches the controls."""

    read_only = True

    def get(self, explorer: Any, cls: Any = None) -> Report:
        state: ExplorerState = explorer.state
        state.settle()
        return state.report


class SelectedLabels(Labels):
    """The index labels of the selected rows. Setting one that rows share selects them all."""

    def get(self, explorer: Any, cls: Any = None) -> list[Hashable]:
        state: ExplorerState = explorer.state
        return state.table.frame.index[state.selected].tolist() if state.has_table else []

    def set(self, explorer: Any, value: Any) -> None:
        state: ExplorerState = explorer.state
        labels = self.validate(explorer, value)
        if not state.has_table:
            raise TraitError("There is no table to select from yet.")
        index = state.table.frame.index
        if absent := [repr(label) for label in labels if label not in index]:
            raise TraitError(f"The table's index has no {listing(absent)}.")
        state.select(np.flatnonzero(index.isin(labels)))
