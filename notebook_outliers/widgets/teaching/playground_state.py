"""The playground's points, and the rules that keep its clump, ellipses and axes in step."""

from functools import partial

import numpy as np
import pandas as pd
from traitlets import Bool, Bunch, Dict, Enum, Float, Instance, validate

from ..._numeric.arrays import Floats
from ...plotting.window import Window
from ...study.arrangement import Arrangement, Clump
from ...study.contamination import (
    ESTIMATORS,
    MAX_DISTANCE,
    MAX_SHARE,
    Ellipse,
    breakdown_curves,
    clump,
)
from ..runtime import Rule, Scheduler, Updates
from .standalone import StandaloneState, within


class PlaygroundState(StandaloneState):
    """`start` is the cloud that it opened with, and `labels` names its two columns."""

    share = Float(Clump().share, help="The share")
    distance = Float(Clump().distance, help="The distance")
    spread = Float(Clump().spread, help="The spread")
    mode = Enum(["move", "add", "remove"], "move")
    arrangement = Instance(Arrangement)
    dragging = Bool(False)

    ellipses: "Dict[str, Ellipse]" = Dict()
    window = Instance(Window, allow_none=True)
    curves = Instance(pd.DataFrame, allow_none=True, help="The clump flagged at every share.")

    def __init__(self, updates: Updates, start: Floats, labels: list[str]) -> None:
        super().__init__(updates)
        self.start, self.labels = start, labels
        self.arrangement = Arrangement.of(start)

    @property
    def clump(self) -> Clump:
        return Clump(self.share, self.distance, self.spread)

    @property
    def flagged(self) -> dict[str, list[int]]:
        points = self.arrangement.points
        return {
            name: np.flatnonzero(ellipse.flags(points)).tolist()
            for name, ellipse in self.ellipses.items()
        }

    def lay_out(self, arrangement: Arrangement) -> None:
        """Start over from these points, with the sliders where they were for them."""
        afresh = {"arrangement": arrangement, "window": None, "error": ""}
        self.update(arrangement.clump._asdict() | afresh)

    def reset(self) -> None:
        """Go back to the starting cloud, with nothing planted."""
        self.lay_out(Arrangement.of(self.start, settings=self.clump._replace(share=0.0)))

    @validate("share")
    def _check_share(self, proposal: Bunch) -> float:
        return float(within(proposal, 0, MAX_SHARE, ".0%"))

    @validate("distance")
    def _check_distance(self, proposal: Bunch) -> float:
        return float(within(proposal, 0, MAX_DISTANCE))

    @validate("spread")
    def _check_spread(self, proposal: Bunch) -> float:
        return float(within(proposal, 0.05, 3))


class Planting(Rule[PlaygroundState]):
    """Lays the clump out afresh when a slider moves."""

    def __init__(self, state: PlaygroundState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self.follow("share distance spread", self._plant)

    def _plant(self) -> None:
        state = self.state
        if state.clump != state.arrangement.clump:
            state.arrangement = state.arrangement.replanted(state.start, state.clump)


class Estimating(Rule[PlaygroundState]):
    """Fits the ellipses, and keeps them and the points in view."""

    costly = True

    def __init__(self, state: PlaygroundState, scheduler: Scheduler) -> None:
        super().__init__(state, scheduler)
        self._lane = self.lane(idle=True)
        self.follow("arrangement", self._fit)
        self.follow("ellipses dragging window", self._frame)
        self.follow("distance spread", self._trace_curves)

    def _fit(self) -> None:
        points = self.state.arrangement.points
        self.state.ellipses = {name: Ellipse.fitted(points, name) for name in ESTIMATORS}

    def _frame(self) -> None:
        """The axes seldom move, so that the eye can follow the ellipses, and never under a drag."""
        state, window = self.state, self.state.window
        if state.dragging and window is not None:
            return
        outlines = [ellipse.outline() for ellipse in state.ellipses.values()]
        shown = np.vstack([state.arrangement.points, *outlines])
        room = clump(state.start, state.share, state.distance + 4, state.spread)
        fresh = Window.around(*np.vstack([shown, room]).T)
        if window is None or not window.holds(*shown.T).all() or window.width > 2 * fresh.width:
            state.window = fresh

    def _trace_curves(self) -> None:
        state = self.state
        work = partial(breakdown_curves, state.start, state.distance, state.spread)
        self._lane.submit(work, partial(setattr, state, "curves"))
