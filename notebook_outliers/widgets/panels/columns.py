"""The column picker."""

from ...messages.wording import count
from ...tables import prepare
from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState


class ColumnPicker(View[ExplorerState]):
    """A menu with a tick box for each column that can be measured."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        actions = {"column": self._toggle, "pair": self._pair, "every": self._every}
        self.widget = LiveHtml(scheduler, "nbo-columns", actions=actions)
        self.follow("columns table truth x y", self._redraw)

    def _offered(self) -> list[str]:
        return [name for name in self.state.table.candidates if name != self.state.truth]

    def _toggle(self, name: str) -> None:
        wanted = set(self.state.columns) ^ {name}
        self.state.columns = [column for column in self._offered() if column in wanted]

    def _pair(self, _: str) -> None:
        self.state.columns = [self.state.x, self.state.y]

    def _every(self, _: str) -> None:
        measured = prepare(self.state.table.frame).columns
        self.state.columns = [name for name in self._offered() if name in measured]

    def _redraw(self) -> None:
        offered, used = self._offered(), self.state.columns
        boxes = [
            tag(
                "label",
                tag(
                    "input",
                    type="checkbox",
                    checked=name in used,
                    data_action="column",
                    data_value=name,
                ),
                tag("span.nbo-clip", name),
                title=name,
            )
            for name in offered
        ]
        plotted = {self.state.x, self.state.y}
        shortcuts = []
        if len(used) < len(offered):
            tooltip = "Go back to every column of numbers that is not an ID, a code or a date"
            shortcuts.append(button("All measurements", "every", tooltip=tooltip))
        if len(used) > 2 and len(plotted & set(offered)) == 2:
            tooltip = "Measure these two alone, so that the plot shows all that counts"
            shortcuts.append(button("Only the plotted two", "pair", tooltip=tooltip))
        total = count(len(offered), "column")
        summary = total if len(used) == len(offered) else f"{len(used)} of {total}"
        self.widget.show(
            tag(
                "details.nbo-menu",
                tag("summary.nbo-button", summary, title="Choose the columns to measure"),
                tag("div.nbo-popup.nbo-scroll", shortcuts, tag("hr") if shortcuts else None, boxes),
            )
        )
