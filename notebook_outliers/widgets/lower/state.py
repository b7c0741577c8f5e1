"""What the pane under the plots shows."""

from __future__ import annotations

from typing import Any

import numpy as np
from traitlets import Bool, Dict, Enum, Instance, Int, Unicode

from ...findings import Finding
from ..runtime import State
from ..state import ExplorerState
from .listings import Listing

PAGE_LINES = 15
MEMBER_LINES = 8


class PaneState(State):
    """The view on show, and how the list and the table are narrowed and ordered."""

    view = Enum(["Findings", "Table", "Columns"], "Findings")
    tall = Bool(False, help="Whether the pane takes the place of the plots.")

    lists: Dict[str, Listing] = Dict(help="The lists on offer by name, the home list first.")
    listed = Unicode("findings").tag(per_table=True)
    column = Unicode(None, allow_none=True, help="That of the list 'column'.").tag(per_table=True)
    order = Enum(["score", "stability"], "score")
    falling = Bool(True)
    page = Int().tag(per_table=True)
    unfolded = Instance(Finding, allow_none=True, help="The finding whose rows are listed.")
    member_page = Int()
    chosen = Instance(np.ndarray, (0, np.intp), help="The last selection made in this pane.")

    scope = Unicode("all", help="The list whose rows the table shows.").tag(per_table=True)
    query = Unicode(help="The table's filter, as typed.").tag(per_table=True)
    sort_column = Int(None, allow_none=True, help="In the grid, where 0 is the score.").tag(
        per_table=True
    )
    sort_falling = Bool(False)

    column_page = Int().tag(per_table=True)


def choose(state: ExplorerState, positions: Any, finding: Finding | None = None) -> None:
    """Select rows from within the pane, which leaves its lists as they are."""
    with state.changing():
        state.select(positions, finding)
        state.part(PaneState).chosen = state.selected
