"""Step 4: judge whole groups from their sizes, spreads and distances from one another."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask
from .rounds import TOUCHING, Model

MAIN_SHARE = 0.2
SMALL_SHARE = 0.05
# A group this small is not a second population if the rest is one, or if it is very far away.
# It is a tenth of the rows, with room for a few good ones that the clusterer put in.
MINOR_SHARE = 0.11
FEW_ROWS = 20
APART, FAR = 6, 20
TIGHT, ALIKE, WIDE = 0.1, 2, 4


class Groups(NamedTuple):
    """One value a group."""

    shares: Floats
    main: Mask
    distances: Floats  # [i, j] is the median Mahalanobis distance of i's rows from group j
    to_main: Floats
    spreads: Floats  # det^(1/p), relative to the main groups
    outlying: Mask
    why: list[str]

    def take(self, order: Ints) -> "Groups":
        """Return the groups in another order."""
        return Groups(
            self.shares[order],
            self.main[order],
            self.distances[np.ix_(order, order)],
            self.to_main[order],
            self.spreads[order],
            self.outlying[order],
            [self.why[group] for group in order],
        )

    def overruled(self, verdicts: Mapping[int, bool]) -> "Groups":
        """Return the groups with the user's verdicts in place of the rule's."""
        outlying, why = self.outlying.copy(), list(self.why)
        for group, flag in verdicts.items():
            if group not in range(len(why)):
                raise ValueError(
                    f"group_verdicts names group {group!r}, but the last is {len(why) - 1}. "
                    "Remove it, or fit with the settings that it was meant for."
                )
            if flag != outlying[group]:
                outlying[group], why[group] = flag, "flagged by you" if flag else "kept by you"
        if outlying.all():
            raise ValueError("Every group is flagged. Keep at least one to compare the rows with.")
        return self._replace(outlying=outlying, why=why)


def judge_groups(model: Model, n_table_rows: int, is_skewed: bool = False) -> Groups:
    """Decide which groups are populations, and which are outliers that happen to lie together.

    In a table that `is_skewed`, ever wider groups that reach over the others are its long tail.
    """
    clusters = model.clusters
    shares = clusters.sizes / len(model.labels)
    main = (shares >= MAIN_SHARE) | (2 * shares >= shares.max())
    own_distances = [model.distances[:, model.labels == group] for group in range(len(shares))]
    distances = np.sqrt([np.sort(own)[:, own.shape[1] // 2] for own in own_distances])
    to_main = distances[:, main].min(axis=1)
    log_sizes = clusters.gaussians.log_determinants / clusters.gaussians.centres.shape[1]
    spreads = np.exp(log_sizes - np.average(log_sizes[main], weights=shares[main]))

    minor = shares <= MINOR_SHARE
    few = shares * n_table_rows < FEW_ROWS
    one_population = np.count_nonzero(~minor) == 1
    overlaps = model.overlaps()
    touching = overlaps > TOUCHING
    enveloping = touching[main].any(axis=0)
    causes = {
        "far more spread out than the main groups": (spreads > WIDE) & (minor | enveloping),
        "far tighter than the main groups": spreads < TIGHT,
        "very far from the main groups": (to_main > FAR) & (minor | few),
        f"under {SMALL_SHARE:.0%} of the rows": shares < SMALL_SHARE,
        "small, and apart from the main groups": minor & (to_main > APART) & (few | one_population),
    }
    why = [
        "a main group"
        if main[group]
        else next((cause for cause, holds in causes.items() if holds[group]), "an ordinary group")
        for group in range(len(shares))
    ]
    outlying = ~main & np.any(list(causes.values()), axis=0)

    # A curved or lopsided population is covered by a chain of groups, which thin out at its ends.
    touching |= (
        (overlaps + overlaps.T > 0) & model.in_chain(~outlying) & (spreads >= TIGHT)[:, None]
    )
    may_join = (spreads <= WIDE) | is_skewed
    if is_skewed:
        touching |= (overlaps + overlaps.T > 0) & (spreads > ALIKE)[:, None]
    while (joining := outlying & may_join & touching[:, ~outlying].any(axis=1)).any():
        for group in np.flatnonzero(joining):
            outlying[group], why[group] = False, "a continuation of another group"
    if shares[outlying].sum() > MAIN_SHARE:
        for group in np.flatnonzero(outlying):
            outlying[group], why[group] = False, "one of too many minor groups to be outliers"
    return Groups(shares, main, distances, np.where(main, np.nan, to_main), spreads, outlying, why)
