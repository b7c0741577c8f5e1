"""What a fitted detector found, in one form for this package's detectors and for any other."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from .._numeric.gaussians import Gaussians
from .._numeric.space import ColumnSpace


class Ellipsoids(NamedTuple):
    """The surfaces (z - centre)' inv(shape) (z - centre) = 1."""

    centres: Floats  # (groups, p)
    shapes: Floats  # (groups, p, p)

    @classmethod
    def of(cls, gaussians: Gaussians, limits: Floats) -> "Ellipsoids":
        """Return the surfaces on which the squared distances reach `limits`."""
        return cls(gaussians.centres, gaussians.covariances * limits.clip(max=1e100)[:, None, None])


@dataclass(frozen=True, eq=False)
class GroupVerdicts:
    """The verdicts on whole groups of rows, numbered as in `ClusterMahalanobis.groups_`.

    Attributes
    ----------
    labels : ndarray of int, shape (n_rows,)
        Each row's group, or -1 for a row in none.
    own_scores : ndarray, shape (n_rows,)
        Each row's score if every group were kept, and so against its own kind.
    separate : ndarray of bool, shape (n_groups,)
        Whether the group is short of a main one and apart from those, flagged or not.
    flagged : ndarray of bool, shape (n_groups,)
    overruled : ndarray of bool, shape (n_groups,)
        Whether `flagged` is the user's verdict, against the rule's.
    scores : ndarray, shape (n_groups,)
        Larger is odder, and the rule flags above 1.
    clusters : ndarray of int, shape (n_groups,)
        The group's number in `nearest_cluster`, or -1 if it is flagged.
    """

    labels: Ints
    own_scores: Floats
    separate: Mask
    flagged: Mask
    overruled: Mask
    scores: Floats
    clusters: Ints

    def __post_init__(self) -> None:
        _freeze_arrays(self)


@dataclass(frozen=True, eq=False)
class DetectorResult:
    """A detector's verdicts on some rows. Its arrays are read-only.

    Attributes
    ----------
    scores : ndarray, shape (n_rows,)
        Larger is odder, and NaN is not scored. This package's detectors flag above 1.
    is_outlier : ndarray of bool, shape (n_rows,)
    nearest_cluster : ndarray of int, shape (n_rows,)
        Each row's cluster, or for an outlier the closest. It is -1 for a row that was not placed,
        and 0 throughout under a detector that has no clusters.
    n_clusters : int or None
        None under another library's detector, whose scores have a scale of their own.
    space : ColumnSpace or None
        The coordinates in which distances were measured.
    ellipsoids : Ellipsoids or None
        The limit of each group, in the coordinates of `space`.
    notes : tuple of str
        Whatever the fit adapted.
    groups : GroupVerdicts or None
    tail_stretch : float
        The factor by which a heavy tail moved the limits on squared distance. It is near 1 where
        the clusters are normal.
    """

    scores: Floats
    is_outlier: Mask
    nearest_cluster: Ints
    n_clusters: int | None = None
    space: ColumnSpace | None = None
    ellipsoids: Ellipsoids | None = None
    notes: tuple[str, ...] = ()
    groups: GroupVerdicts | None = None
    tail_stretch: float = 1.0

    def __post_init__(self) -> None:
        _freeze_arrays(self)

    def at_positions(self, positions: Ints, n_rows: int) -> Self:
        """Return the result for a table of `n_rows`, of which these rows stand at `positions`."""

        def spread(values: Floats, elsewhere: float) -> Floats:
            longer = np.full(n_rows, elsewhere, dtype=values.dtype)
            longer[positions] = values
            return longer

        groups = self.groups and replace(
            self.groups,
            labels=spread(self.groups.labels, -1),
            own_scores=spread(self.groups.own_scores, np.nan),
        )
        return replace(
            self,
            scores=spread(self.scores.astype(np.float64, copy=False), np.nan),
            is_outlier=spread(self.is_outlier, False),
            nearest_cluster=spread(self.nearest_cluster, -1),
            groups=groups,
        )


def _freeze_arrays(record: Any) -> None:
    for field in fields(record):
        if isinstance(value := getattr(record, field.name), np.ndarray):
            view = value.view()
            view.flags.writeable = False
            object.__setattr__(record, field.name, view)
