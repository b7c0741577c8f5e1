"""The widget tasks of the lab on clusters and Mahalanobis distances."""

from typing import Any

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats, Mask
from ..datasets import load_penguins
from ..detectors.mahalanobis.detector import ClusterMahalanobis
from ..messages.wording import count, listing
from ..study.contamination import Ellipse, checked_points, clean_cloud
from ..widgets import EstimatorPlayground, explore
from .feedback import Mistake
from .widget_task import WidgetTask, bounded


class _PlaygroundTask(WidgetTask):
    def __init__(self, rng: np.random.Generator) -> None:
        self.data = clean_cloud(int(rng.integers(50, 70)), rng).round(3)
        self.opening = self.data.tolist()

    def widget(self, state: Any) -> EstimatorPlayground:
        playground = EstimatorPlayground(self.data)
        playground.points = state
        return playground

    def state_of(self, widget: Any) -> Any:
        if not isinstance(widget, EstimatorPlayground):
            raise Mistake(f"Pass the playground that lab.widget({self.name!r}) gave you.")
        return widget.points.tolist()

    def _changes(self, evidence: Any) -> tuple[Floats, Mask]:
        """Return the points, and which of them the student has put where they are."""
        points = checked_points(evidence)
        matches = (np.abs(points[:, None] - self.data) < 2e-3).all(axis=2)
        if matches.any(axis=0).mean() < 0.8:
            raise Mistake("Too little of your own cloud is left. Press Start again.")
        return points, ~matches.any(axis=1)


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
        return f"MCD misses all {far.sum()} far points, which are {far.mean():.0%} of the table."


class Groups(WidgetTask):
    name = "groups"
    hints = (
        "One ellipse cannot describe this table. Count the groups by eye, the small ones too.",
        "Set k to 5 and open the Groups tab. Compare the spread of the two small groups.",
        "A stuck gauge repeats one reading. Flag the tight group, and Keep the one with a spread.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        sizes = {"a": 110, "b": 100, "c": 90, "trial": 13, "stuck": 12}
        angles = rng.uniform(0, 2 * np.pi) + rng.permutation(5) * 2 * np.pi / 5
        parts = [
            clean_cloud(size, rng) * (0.05 if kind == "stuck" else 1)
            + 13 * np.array([np.cos(angle), np.sin(angle)])
            for (kind, size), angle in zip(sizes.items(), angles, strict=True)
        ]
        order = rng.permutation(sum(sizes.values()))
        self._kinds = np.repeat(list(sizes), list(sizes.values()))[order]
        rows = (np.vstack(parts)[order] + (120, 80)).round(2)
        self.data = pd.DataFrame(rows, columns=["length_mm", "width_mm"])
        self.opening = self._settings(ClusterMahalanobis(1))

    def widget(self, state: Any) -> Any:
        return explore(self.data, self._detector(state))

    def state_of(self, widget: Any) -> Any:
        return self._settings(self.own_report(widget, "clusters").recipe)

    def judge(self, evidence: Any) -> str:
        detector = self._detector(evidence).fit(self.data)
        flags = pd.Series(detector.is_outlier_).groupby(self._kinds).sum()
        if detector.best_k_ < 4:
            raise Mistake(f"With k = {detector.best_k_}, separate groups must share an ellipse.")
        if flags["stuck"] < 12:
            raise Mistake(
                f"{12 - flags['stuck']} of the stuck gauge's rows pass as ordinary. Which group "
                "varies too little to be real?"
            )
        if flags["trial"] > 1:
            raise Mistake(
                f"The stuck gauge is caught, but so are {flags['trial']} good parts of the trial "
                "batch. Only you know that they are real: overrule step 4."
            )
        if (others := flags[["a", "b", "c"]].sum()) > 2:
            raise Mistake(f"{others} parts of the three main products are flagged as well.")
        return "The stuck gauge is flagged and the trial batch kept. Step 4 needed your knowledge."

    @staticmethod
    def _settings(detector: ClusterMahalanobis) -> dict[str, Any]:
        names = ("n_clusters", "clusterer", "covariance", "criterion", "alpha", "shape", "rules")
        verdicts = sorted((detector.group_verdicts or {}).items())
        return {name: getattr(detector, name) for name in names} | {
            "group_verdicts": [[int(group), bool(flag)] for group, flag in verdicts]
        }

    def _detector(self, state: Any) -> ClusterMahalanobis:
        settings = bounded({name: state[name] for name in self.opening}, n_clusters=20)
        settings["group_verdicts"] = dict(state["group_verdicts"]) or None
        return ClusterMahalanobis(**settings)


class Reviewing(WidgetTask):
    name = "review"
    hints = (
        "Click each flagged row, and read its reason to the end.",
        "A typing mistake has a story: a wrong unit, a lost digit, two fields swapped.",
        "Reject the three rows that no living penguin could have, and nothing else.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self.data = table = load_penguins()
        self._damaged = rng.choice(table.dropna().index, 3, replace=False).tolist()
        light, short, swapped = self._damaged
        bill = ["bill_length_mm", "bill_depth_mm"]
        table.loc[light, "body_mass_g"] //= 10
        table.loc[short, "flipper_length_mm"] /= 10
        table.loc[swapped, bill] = table.loc[swapped, bill[::-1]].to_numpy()
        self.opening = {"reject": [], "keep": [], "unsure": []}

    def widget(self, state: Any) -> Any:
        explorer = explore(self.data)
        for decision in self.opening:
            if state[decision]:
                explorer.review.mark(decision, positions=state[decision])
        return explorer

    def state_of(self, widget: Any) -> Any:
        self.own_report(widget)
        return {decision: widget.review.positions(decision).tolist() for decision in self.opening}

    def judge(self, evidence: Any) -> str:
        rejected = {int(row) for row in evidence["reject"]}
        if innocent := sorted(rejected - {*self._damaged}):
            rows = listing([f"row {row}" for row in innocent], limit=4)
            raise Mistake(
                f"You reject what was really recorded: {rows}. Unusual is not wrong. Reject a row "
                "only if you can say what the mistake was."
            )
        if len(rejected) < len(self._damaged):
            raise Mistake(f"You have rejected {len(rejected)} of the 3 typing mistakes.")
        return "You rejected the three mistakes, and no real penguin."
