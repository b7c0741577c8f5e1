"""Choose which views are on screen, from what the state holds."""

from collections.abc import Callable, Mapping
from typing import Any

from .axes import AxesKeeper
from .files import Files
from .fitting import Fitter
from .markup import stylesheet
from .panels.comparison import ComparisonStage
from .panels.header import Header, UploadPrompt
from .panels.row_table import RowTable
from .panels.stage import MethodStage
from .scheduling import Scheduler
from .stability import StabilityCounter
from .view import View

# Every trait that a new table or result is announced with.
_NEWS = (
    "table columns truth shared result stability comparison error x y window replay selected "
    "review method comparing activity"
)


class Screen(View[Any]):
    """Fills the explorer with a header, a stage and a table, and replaces them as needed.

    `rivals` are further detectors for the comparison, by name.
    """

    def __init__(
        self, state: Any, scheduler: Scheduler, fitter: Fitter, rivals: Mapping[str, Any]
    ) -> None:
        super().__init__(state, scheduler)
        self._fitter, self._rivals = self.adopt(fitter), rivals
        self.views: dict[str, Any] = {}
        self._keys: dict[str, Any] = {}
        # Observers run in the order of their making. This one is early, so that a view which no
        # longer suits the state is gone before it hears of the change.
        self.watch(_NEWS, self.arrange)
        self.adopt(AxesKeeper(state, scheduler))
        self.stability = self.adopt(StabilityCounter(state, scheduler))
        self._files = self.adopt(Files(state, scheduler, fitter))
        self._styles = stylesheet()
        self._header = self.adopt(Header(state, scheduler, fitter.choices, self._files))

    def _wanted(self) -> dict[str, tuple[Any, Callable[[], View[Any]]]]:
        """Return, for each place on screen, what its view depends on and how to make it."""
        state, scheduler, fitter = self.state, self.scheduler, self._fitter
        if state.table is None:
            return {"stage": ("upload", lambda: UploadPrompt(state, scheduler, self._files))}
        kind = fitter.choices[fitter.method_on_show].kind
        stage: Any = (kind, state.result is None), lambda: MethodStage(state, scheduler, kind)
        if state.result is None:
            # A quick first fit needs nothing in its place.
            return {"stage": stage} if state.error or state.activity or self.views else {}
        if state.comparing:
            stage = "comparison", lambda: ComparisonStage(state, scheduler, fitter, self._rivals)
        rows = "rows", lambda: RowTable(state, scheduler, self.stability.count)
        return {"stage": stage, "rows": rows}

    def arrange(self) -> None:
        """Put on screen the views that suit the state."""
        wanted = self._wanted()
        keys = {place: key for place, (key, _) in wanted.items()}
        if keys == self._keys:
            return
        # Making or stopping a view can change the state, and so come back here.
        before, self._keys = self._keys, keys
        for place in [place for place in self.views if before[place] != keys.get(place)]:
            self.retire(self.views.pop(place))
        for place, (_, build) in wanted.items():
            if place not in self.views:
                self.views[place] = self.adopt(build())
        shown = [self.views[place].widget for place in wanted]
        self.state.children = [self._styles, self._header.widget, *shown]
