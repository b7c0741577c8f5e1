"""The line over the scatterplot: what its colours and marks mean, and the choice of colours."""

import ipywidgets
import numpy as np
from markupsafe import Markup

from ...plotting.colouring import colour_choices
from ...plotting.emphasis import MAX_MARKED_IN_BULK, has_gaps
from ...plotting.palette import BULK_COLOUR, CLUSTER_COLOURS, NEUTRAL_COLOUR
from ...tables import Table
from ..runtime import LiveHtml, Scheduler, View, bind, box, lean, tag
from ..state import ExplorerState
from .toolbar import swatch


def _dot(colour: str) -> Markup:
    return tag("span.nbo-swatch", style=f"background:{colour}")


class Legend(View[ExplorerState]):
    """It also says why an outlier may seem to be among the others."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._key = LiveHtml(scheduler, "nbo-legend", "nbo-grow")
        self._gaps: tuple[Table, bool] | None = None
        self._picker: ipywidgets.Dropdown | None = None
        self.widget = box([self._key], "nbo-row", "nbo-legend-line")
        self.follow("table", self._offer_picker)
        self.follow("result colouring", self._redraw)

    def _offer_picker(self) -> None:
        state = self.state
        if self._picker is not None or not colour_choices(state.table):
            return
        self._picker = picker = lean(
            ipywidgets.Dropdown,
            description="Colour",
            tooltip="Colour the rows by cluster, or by a label column",
        )

        # A dropdown whose value is None is blank, so the choices stand in tuples.
        def offer(_: tuple[str | None]) -> None:
            labels = [(name, (name,)) for name in colour_choices(state.table)]
            if (options := (("clusters" if state.has_fit else "none", (None,)), *labels)) != tuple(
                picker.options
            ):
                picker.options = options

        def take(chosen: tuple[str | None]) -> None:
            state.colour = chosen[0]

        bind(
            self,
            picker,
            "colour",
            read=lambda: (state.colour,),
            write=take,
            prepare=offer,
            also="table",
        )
        self.widget.children = [self._key, picker]

    def _has_gaps(self) -> bool:
        table = self.state.table
        if self._gaps is None or self._gaps[0] is not table:
            partial = has_gaps(table)
            partial[partial] = ~np.isnan(table.matrix[partial]).all(axis=1)
            self._gaps = table, bool(partial.any())
        return self._gaps[1]

    def _redraw(self) -> None:
        report, colouring = self.state.report, self.state.colouring
        n_clusters = report.result.n_clusters or 1
        dots = [_dot(colour) for colour in CLUSTER_COLOURS[:n_clusters]]
        entries = [("clusters" if n_clusters > 1 else "rows", dots)]
        if colouring is not None:
            entries = [(name, [_dot(colour)]) for name, colour in colouring.key]
        if report.yardstick.is_reference:
            entries.append(("reference", [_dot(NEUTRAL_COLOUR)]))
        if self._has_gaps():
            entries.append(("with gaps", [tag("span.nbo-swatch.nbo-hollow")]))
        if len(report.flagged) > MAX_MARKED_IN_BULK and report.in_bulk[report.flagged[-1]]:
            entries.append(("flagged together", [_dot(BULK_COLOUR)]))
        key = [
            tag("span", marks, tag("span.nbo-clip", name, title=name)) for name, marks in entries
        ]
        words, hint = "outliers", None
        if len(report.table.columns) > 2:
            words += ", here or in other columns"
            hint = "Click an outlier to turn the plot to the columns that expose it"
        self._key.show(key, tag("span", swatch(-1), words, title=hint))
