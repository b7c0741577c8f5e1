"""The final model, which scores training rows and new rows alike."""

from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Floats, Ints, Mask, row_blocks
from ..._numeric.limits import per_row_level
from ..._numeric.progress import checkpoint
from ..._numeric.space import ColumnSpace
from ..result import Ellipsoids
from .estimation import Clusters
from .rounds import Model
from .settings import Settings
from .tails import NORMAL, Tails, fit_tails

_APART_OVERLAP = 0.05


class Scorer(NamedTuple):
    """The groups, which of them are kept, and what moves their limits."""

    space: ColumnSpace
    clusters: Clusters
    kept: Ints
    tails: Tails
    cut: float = 1.0

    @classmethod
    def of(
        cls, model: Model, outlying: Mask, space: ColumnSpace, settings: Settings, n_rows: int
    ) -> "Scorer":
        """Return the judge for a model and the verdicts on its groups."""
        kept = np.flatnonzero(~outlying)
        tails = Tails(1.0, NORMAL)
        if settings.shape == "auto":
            # A flagged group that lies apart says nothing about the rows near the limit.
            apart = model.overlaps()[:, kept].max(axis=1) < _APART_OVERLAP
            rows = ~np.append(apart, False)[model.labels]
            clusters, distances = model.clusters.take(kept), model.distances[kept][:, rows]
            tails = fit_tails(
                distances.min(axis=0),
                round(np.average(clusters.dimensions, weights=clusters.sizes)),
                float(per_row_level(settings.alpha, n_rows)),
                any_beyond=bool((distances > clusters.limits[:, None]).all(axis=0).any()),
                curved=bool(model.in_chain(~outlying).any()),
            )
        return cls(space, model.clusters, kept, tails)

    def ellipsoids(self) -> Ellipsoids:
        """Return the final limit of every group."""
        limits = self.clusters.limits * self.tails.stretch * self.cut**2
        return Ellipsoids.of(self.clusters.gaussians, limits)

    def examine(self, X: Floats) -> tuple[Floats, Floats, Ints, Ints]:
        """Return each row's score among kept and among all groups, nearest kept group and group."""
        scores, own_scores = np.empty((2, len(X)))
        nearest = np.empty(len(X), dtype=np.intp)
        groups = np.empty(len(X), dtype=np.intp)
        kept = self.clusters.take(self.kept)
        limits = self.clusters.limits[:, None] * self.tails.stretch
        for rows in row_blocks(*X.shape):
            checkpoint("Scoring rows", rows.start / len(X))
            distances = self.clusters.gaussians.squared_distances(self.space.transform(X[rows]))
            ratios = distances / limits
            scores[rows] = ratios[self.kept].min(axis=0)
            own_scores[rows] = ratios.min(axis=0)
            nearest[rows] = groups[rows] = self.kept[kept.likeliest(distances[self.kept])]

            beyond = np.flatnonzero(scores[rows] > 1)
            ratios = ratios[:, beyond]
            nearest[rows][beyond] = self.kept[ratios[self.kept].argmin(axis=0)]
            groups[rows][beyond] = np.where(ratios.min(axis=0) <= 1, ratios.argmin(axis=0), -1)
        return np.sqrt(scores, out=scores), np.sqrt(own_scores), nearest, groups
