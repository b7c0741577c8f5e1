"""A wide table with wrong cells, under three estimators of whole rows and the cell checks."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from ...messages.wording import count
from .cells_screen import CellsScreen
from .cells_state import CellsState, Judging
from .looks import method_label
from .pictures import cells_figure
from .standalone import Standalone


class CellPlayground(Standalone[CellsState]):
    """Spoil single cells of a table, and see how many of its rows each method finds.

    The table has 200 rows of standard normal columns, and every pair has a correlation of 0.8.

    Parameters
    ----------
    **settings
        The first value of `share`, `n_columns`, `size` or `check_cells`.

    Attributes
    ----------
    share : float, from 0 to 0.1
        The chance that a cell is wrong.
    n_columns : int, from 2 to 20
    size : float, from 1 to 10
        How far a wrong cell is moved, up or down, in standard deviations.
    check_cells : bool
        Whether `detect`, with its cell checks, stands beside the estimators of whole rows.
    data, wrong : DataFrame
        The table, and which of its cells were moved.

    Examples
    --------
    >>> playground = CellPlayground(share=0.05, check_cells=True)
    >>> playground.scores()
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(CellsState, [Judging], CellsScreen, settings)

    @property
    def data(self) -> pd.DataFrame:
        return self.state.table.frame()

    @property
    def wrong(self) -> pd.DataFrame:
        return pd.DataFrame(self.state.table.wrong, columns=self.data.columns, copy=True)

    def scores(self) -> pd.DataFrame:
        """Return each method's `found` spoilt rows, flagged `others`, and mean `correlation`."""
        state = self.state
        state.settle()
        rows = {name: state.table.score(outcome) for name, outcome in state.on_show.items()}
        return pd.DataFrame(rows.values(), index=list(rows))

    def figure(self) -> Figure:
        """Return the map of cells, and each method's flags, as a matplotlib figure."""
        self.state.settle()
        return cells_figure(self.state)

    def __repr__(self) -> str:
        table = self.state.table
        found = ", ".join(f"{method_label(name)} {n}" for name, n in self.scores().found.items())
        cells, rows = count(table.wrong.sum(), "wrong cell"), count(table.touched.sum(), "row")
        return f"CellPlayground: {cells} in {rows}. Rows found: {found}"
