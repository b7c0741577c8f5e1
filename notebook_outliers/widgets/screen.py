"""Choose which views are on screen, from what the state holds."""

from collections.abc import Callable, Hashable
from functools import partial

import ipywidgets
from traitlets import HasTraits

from . import slots
from .panels.comparison import ComparisonStage
from .panels.header import Header
from .panels.stage import MethodStage
from .runtime import Scheduler, View, stylesheet
from .state import ExplorerState


class Screen(View[ExplorerState]):
    """Fills `frame` with a header, a stage and the findings, and replaces them as needed."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler, frame: ipywidgets.Box) -> None:
        super().__init__(state, scheduler)
        self.widget = frame
        self.views: dict[str, View[HasTraits]] = {}
        self._keys: dict[str, Hashable] = {}
        self._styles = stylesheet()
        parts = [
            [build(state, scheduler) for build in slot]
            for slot in (slots.FILE_LINE, slots.MENUS, slots.BANNERS)
        ]
        self._header = self.adopt(Header(state, scheduler, *parts))
        self.follow("opened result method comparing", self._arrange)

    def _wanted(self) -> dict[str, tuple[Hashable, slots.Build]]:
        """Return, for each place on screen, what its view depends on and how to make it."""
        state = self.state
        if not state.has_table:
            return {"stage": ("prompt", slots.PROMPT)}
        method = state.result_method or state.method
        stage: Callable[..., View[ExplorerState]] = partial(
            MethodStage,
            method=slots.METHOD_VIEWS[method],
            above=slots.SETTINGS_ABOVE,
        )
        if state.result is None:
            return {"stage": ((method, "no result"), stage)}
        lower = (state.opened, slots.LOWER)
        if state.comparing:
            return {"stage": ("comparison", ComparisonStage), "lower": lower}
        looks = (state.has_fit, state.report.yardstick.is_reference, bool(state.table.columns))
        return {"stage": ((method, state.opened, *looks), stage), "lower": lower}

    def _arrange(self) -> None:
        wanted = self._wanted()
        for place in list(self.views):
            if place not in wanted or wanted[place][0] != self._keys[place]:
                self.retire(self.views.pop(place))
        for place, (key, build) in wanted.items():
            if place not in self.views:
                self.views[place] = self.adopt(build(self.state, self.scheduler))
                self._keys[place] = key
        shown = [self.views[place].widget for place in wanted]
        self.widget.children = [self._styles, self._header.widget, *shown]
