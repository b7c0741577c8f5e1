"""Exports that go to the browser."""

from functools import partial

from ..report import EXPORTS
from .rules.axes import projection_of
from .runtime import Lane, LiveHtml, Scheduler, View, button, menu
from .state import ExplorerState


class DownloadMenu(View[ExplorerState]):
    """Each of `EXPORTS`, made in the background. The figure has the axes that are on show."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._lanes: dict[str, Lane] = {}
        self.widget = LiveHtml(scheduler, actions={"export": self._export})
        self.follow("opened result", self._redraw)

    def _export(self, key: str) -> None:
        state, export = self.state, EXPORTS[key]
        state.settle()
        make = partial(export.make, state.report, state.review)
        if key == "png":
            make = partial(state.report.to_png, x=projection_of(state.report, state))
        send = partial(self.widget.download, export.file_name, browser=self.scheduler.browser)
        self._lane(key).submit(make, send)

    def _lane(self, key: str) -> Lane:
        """Each kind of file has its own lane, so that asking for one never drops another."""
        if key not in self._lanes:
            show = self.state.progress_of(lambda: self._lanes[key].cancel())
            self._lanes[key] = self.lane(on_progress=show)
        return self._lanes[key]

    def _redraw(self) -> None:
        waiting = self.state.result is None
        items = [
            button(one.label, "export", key, tooltip=f"Download {one.file_name}", disabled=waiting)
            for key, one in EXPORTS.items()
        ]
        shown = menu("Download", "Save the result or the review", items)
        self.widget.show(shown if self.state.has_table else None)
