"""The tasks that are answered in the estimator playground."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._numeric.arrays import Floats, Mask
from ..messages.wording import count
from ..study.arrangement import Arrangement, Clump
from ..study.contamination import Ellipse, checked_points, clean_cloud
from ..widgets.teaching import EstimatorPlayground
from .feedback import Mistake
from .widget_task import WidgetTask


class _PlaygroundTask(WidgetTask[EstimatorPlayground]):
    def __init__(self, rng: np.random.Generator) -> None:
        self.data = clean_cloud(int(rng.integers(50, 70)), rng).round(3)
        self.opening = self.data.tolist()

    def new_widget(self) -> EstimatorPlayground:
        return EstimatorPlayground(self.data)

    def evidence_in(self, widget: Any) -> Any:
        is_own = isinstance(widget, EstimatorPlayground) and np.array_equal(widget.start, self.data)
        if not is_own:
            raise Mistake(f"Pass the playground that lab.widget({self.name!r}) gave you.")
        return widget.points.tolist()

    def work_in(self, widget: EstimatorPlayground) -> Any:
        return _as_work(widget.state.arrangement)

    def resume(self, widget: EstimatorPlayground, work: Any) -> None:
        widget.state.lay_out(
            Arrangement.of(work["points"], work["planted"], Clump(**work["clump"]))
        )

    def watch(self, widget: EstimatorPlayground, on_change: Callable[[], None]) -> None:
        def at_rest(_: object) -> None:
            if not widget.state.dragging:
                on_change()

        widget.state.observe(at_rest, ["arrangement", "dragging"])

    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        return evidence, _as_work(Arrangement.recognised(self.data, evidence))

    def _changes(self, evidence: Any) -> tuple[Floats, Mask]:
        """Return the points, and which of them the student has put where they are."""
        points = checked_points(evidence)
        matches = (np.abs(points[:, None] - self.data) < 2e-3).all(axis=2)
        if matches.any(axis=0).mean() < 0.8:
            raise Mistake("Too little of your own cloud is left. Press Start again.")
        return points, ~matches.any(axis=1)


def _as_work(arrangement: Arrangement) -> dict[str, Any]:
    points, planted, clump = arrangement
    return {"points": points.tolist(), "planted": planted.tolist(), "clump": clump._asdict()}


class Masking(_PlaygroundTask):
    name = "masking"
    hints = (
        "One far point stretches the classical ellipse towards itself, but not far enough to hide.",
        "Give it company: points that lie together each stretch the ellipse for the others.",
        "Leave Distance at 8, and raise Share planted until the squares vanish but circles stay.",
    )

    def judge(self, evidence: Any) -> str:
        points, changed = self._changes(evidence)
        classical, mcd = (Ellipse.fitted(points, name) for name in ("classical", "mcd"))
        # A captured MCD can flag ordinary points, which are no outliers to miss.
        if not (found := changed & mcd.flags(points)).any():
            raise Mistake(
                "MCD flags none of your points. Either none is far enough from the cloud, or so "
                "many are that they have captured MCD too."
            )
        if not (masked := int((found & ~classical.flags(points)).sum())):
            raise Mistake(
                f"MCD flags {count(found.sum(), 'point')}, and so far the classical estimator "
                "misses none of them. What would stretch its ellipse further that way?"
            )
        return f"The classical estimator misses {count(masked, 'point')} that MCD finds."


class Breakdown(_PlaygroundTask):
    name = "breakdown"
    hints = (
        "MCD looks for the tightest 75% of the points. When can it no longer avoid the clump?",
        "Watch the solid curve on the right: it shows what MCD flags at each share.",
        "Keep Distance at 8 or more, and set Share planted just past the fall of that curve.",
    )

    def judge(self, evidence: Any) -> str:
        points, changed = self._changes(evidence)
        far = changed & Ellipse.fitted(self.data, "classical")._replace(limit=36).flags(points)
        if not far.any():
            raise Mistake(
                "No point is 6 standard deviations from your cloud, so MCD has nothing to miss."
            )
        found = int(Ellipse.fitted(points, "mcd").flags(points)[far].sum())
        if found:
            raise Mistake(
                f"With {far.mean():.0%} of the points far out, MCD still flags {found} of "
                f"{far.sum()}. Make it miss them all."
            )
        # Points are whole, so the slider's 35% is often a little more.
        if round(100 * changed.mean()) > 35:
            raise Mistake(
                f"MCD is fooled, but you changed {changed.mean():.0%} of the points. It can be "
                "done with 35% or less."
            )
        return (
            f"With {changed.mean():.0%} of the points changed, MCD misses all {far.sum()} far ones."
        )
