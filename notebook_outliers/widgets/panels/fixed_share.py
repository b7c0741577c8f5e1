"""Say so where a fixed share of outliers overrides a method's own way to a verdict."""

from ..method_state import MethodState
from ..runtime import LiveHtml, Scheduler, View, button, tag
from ..state import ExplorerState


class FixedShare(View[ExplorerState]):
    """It shows while `contamination` is a number. `overridden` names what then has no effect."""

    def __init__(
        self, state: ExplorerState, scheduler: Scheduler, method: MethodState, overridden: str
    ) -> None:
        super().__init__(state, scheduler, method)
        self._method, self._overridden = method, overridden
        actions = {"unfix": lambda _: method.set_trait("contamination", "auto")}
        self.widget = LiveHtml(scheduler, "nbo-fixed-share", actions=actions)
        self.follow("contamination", self._redraw)

    def _redraw(self) -> None:
        share = self._method.settings()["contamination"]
        if not isinstance(share, float):
            self.widget.show()
            return
        self.widget.show(
            tag("div", f"Flagging a fixed {share * 100:g}% of rows, so {self._overridden} is off."),
            button(f"Use {self._overridden}", "unfix", tooltip="Stop flagging a fixed share"),
        )
