"""The explorer tasks of the lab on clusters and Mahalanobis distances."""

import json
from typing import Any

import numpy as np
import pandas as pd

from .._numeric.arrays import Ints
from ..datasets import load_penguins
from ..detectors.mahalanobis import ClusterMahalanobis
from ..messages.wording import listing
from ..review import Review
from ..study.contamination import clean_cloud
from ..widgets.clusters.state import ClusterState
from .feedback import Mistake
from .widget_task import ExplorerTask

_DECISIONS = ("reject", "keep", "unsure")


class TwoSmallGroups(ExplorerTask):
    """The evidence is the rows that end up flagged, so no later detector can change a mark."""

    name = "groups"
    hints = (
        "One ellipse cannot describe this table. Count the groups by eye, the small ones too.",
        "Set k to 5 and open the Groups tab. In the plot, compare how the small groups spread.",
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
        # One robust ellipse could settle on a single product, and flag all the rest.
        self.detector = ClusterMahalanobis(1, covariance="classical")
        self.opening = {"k": 1}

    def evidence_in(self, widget: Any) -> Any:
        state = self.own_explorer(widget, "clusters").state
        kept, dropped = state.review.retained(), state.review.dropped()
        if state.part(ClusterState).n_clusters == 1 and not len(kept) + len(dropped):
            return self.opening
        flagged = np.union1d(np.setdiff1d(state.report.flagged, kept), dropped)
        return {"k": state.report.detector.best_k_, "flagged": flagged.tolist()}

    def judge(self, evidence: Any) -> str:
        flagged = self._kinds[np.unique(np.array(evidence["flagged"], dtype=np.intp))]
        stuck, trial = (int((flagged == kind).sum()) for kind in ("stuck", "trial"))
        others = len(flagged) - stuck - trial
        if (stuck < 12 or trial > 1) and evidence["k"] < 5:
            raise Mistake(
                f"With k = {evidence['k']}, separate groups must share an ellipse or go without. "
                "Count them again, the small ones too."
            )
        if stuck < 12:
            raise Mistake(
                f"{12 - stuck} of the stuck gauge's rows pass as ordinary. Which group varies too "
                "little to be real? Press Flag on it, in the Groups tab."
            )
        if trial > 1:
            raise Mistake(
                f"The stuck gauge is caught, but so are {trial} good parts of the trial batch. "
                "Only you know that they are real: press Keep on their group."
            )
        if others > 2:
            raise Mistake(f"{others} parts of the three main products are flagged as well.")
        return "The stuck gauge is flagged and the trial batch kept. Step 4 needed your knowledge."

    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        """Format 1 has the settings, and verdicts on groups as version 0.1.0 numbered them.

        That version flagged both small groups, and put the trial batch last but one and the stuck
        gauge last. With k = 4, group 3 was the trial batch on some tables, and is taken to be.
        """
        verdicts, k = dict(evidence["group_verdicts"]), evidence["n_clusters"]
        if k == "auto":
            # The criterion chose 5, except now and then for k-means and PAM.
            kept = [group for group, flag in verdicts.items() if not flag and group > 2]
            k = min(kept) + 2 if kept and evidence["clusterer"] != "gmm" else 5
        numbers = {"trial": max(k - 2, 3), "stuck": max(k - 1, 4)} if k > 3 else {}
        flags = {kind: verdicts.get(number, True) for kind, number in numbers.items()}
        flagged = [kind for kind, flag in flags.items() if flag]
        others = [
            group for group, flag in verdicts.items() if flag and group not in numbers.values()
        ]
        settings = {name: value for name, value in evidence.items() if name != "group_verdicts"}
        review = Review(self.data)
        groups = {"flag": self._rows(flagged), "keep": self._rows([*flags.keys() - flagged])}
        review.remember(
            {"detector": {"name": "ClusterMahalanobis", "parameters": settings}}, groups
        )
        rows = self._rows([*flagged, *(["a"] if others else [])])
        return {"k": k, "flagged": rows.tolist()}, json.loads(review.to_bytes())

    def _rows(self, kinds: list[str]) -> Ints:
        return np.flatnonzero(np.isin(self._kinds, kinds))


class Reviewing(ExplorerTask):
    name = "review"
    hints = (
        "Click each flagged row, and read its reason to the end.",
        "A typing mistake has a story: a wrong unit, a lost digit, two fields swapped.",
        "Reject or correct the three rows that no living penguin could have, and no other.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self.data = table = load_penguins()
        self._damaged = rng.choice(table.dropna().index, 3, replace=False).tolist()
        light, short, swapped = self._damaged
        bill = ["bill_length_mm", "bill_depth_mm"]
        table.loc[light, "body_mass_g"] //= 10
        table.loc[short, "flipper_length_mm"] /= 10
        table.loc[swapped, bill] = table.loc[swapped, bill[::-1]].to_numpy()
        self.opening = {"reject": [], "keep": [], "unsure": [], "corrected": []}

    def evidence_in(self, widget: Any) -> Any:
        review = self.own_explorer(widget).state.review
        decided = {decision: review.positions(decision).tolist() for decision in _DECISIONS}
        return decided | {"corrected": sorted({*review.corrections().position.tolist()})}

    def judge(self, evidence: Any) -> str:
        handled = {int(row) for row in (*evidence["reject"], *evidence["corrected"])}
        if innocent := sorted(handled - {*self._damaged}):
            rows = listing([f"row {row}" for row in innocent], limit=4)
            raise Mistake(
                f"You reject or change what was really recorded: {rows}. Unusual is not wrong. "
                "Do so only if you can say what the mistake was."
            )
        if len(handled) < len(self._damaged):
            raise Mistake(
                f"You have rejected or corrected {len(handled)} of the 3 typing mistakes."
            )
        return "You dealt with the three mistakes, and left every real penguin alone."

    def from_format_1(self, evidence: Any) -> tuple[Any, Any]:
        review = Review(self.data)
        for decision in _DECISIONS:
            if evidence[decision]:
                review.mark(decision, positions=evidence[decision])
        return evidence | {"corrected": []}, json.loads(review.to_bytes())
