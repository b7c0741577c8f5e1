"""Where rows and ellipsoids fall on a plot, and which plot shows the flagged rows best."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from .._numeric.arrays import Floats, Ints, row_blocks
from .._numeric.space import ColumnSpace
from ..assessment import Assessment
from ..assessment.accounts import accounts
from ..assessment.assessment import ROW_AXIS
from ..assessment.peers import Peers, thinned
from ..tables import Table
from .log_axis import LogAxis

COMPONENTS = "principal components"

_SAMPLE_ROWS = 4000
_ROWS_TO_SHOW = 200
_COLUMNS_TO_TRY = 8
# A row this many standard deviations from every cluster is plain to see.
_PLAIN = 5.0


@dataclass(frozen=True, eq=False)
class Projection:
    """Two axes for a table: a pair of its columns, or its first two principal components.

    Attributes
    ----------
    labels : tuple of str
        The titles of the x and y axes.
    columns : tuple of str, or None
        The pair of columns, either of which may be `ROW_AXIS`. None for principal components.
    basis : ndarray, shape (n_columns, 2), or None
        The axes in the coordinates of `space`. None where an axis is not a measured column.
    logs : tuple of LogAxis or None
        Along an axis that has one, points and outlines are its places and not the column's values.
    """

    table: Table
    space: ColumnSpace
    labels: tuple[str, str]
    columns: tuple[str, str] | None
    basis: Floats | None
    logs: tuple[LogAxis | None, ...] = (None, None)

    @property
    def titles(self) -> list[str]:
        """The labels, saying which axes are logarithmic."""
        pairs = zip(self.labels, self.logs, strict=True)
        return [f"{label} (log scale)" if log else label for label, log in pairs]

    def with_log_axes(self) -> "Projection":
        """Return the same plot, with a logarithmic axis for each strongly skewed measurement."""
        table = self.table
        logs = [
            LogAxis.suiting(self._axis(name, slice(None)))
            if name in table.columns and table.parsed[name].kind == "number"
            else None
            for name in self.columns or ("", "")
        ]
        return replace(self, logs=tuple(logs))

    def points(self, rows: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """Return x and y for rows of `table.matrix`, NaN where a label column has a gap."""
        if self.columns is not None:
            x, y = (self._placed(self._axis(name, rows), i) for i, name in enumerate(self.columns))
            return x, y
        X = self.table.matrix[rows]
        projected = np.empty((2, len(X)))
        for block in row_blocks(*X.shape):
            projected[:, block] = (self.space.transform(X[block]) @ self.basis).T
        return projected[0], projected[1]

    def outlines(self, ellipsoids: Any, n_points: int = 97) -> Floats:
        """Return the closed shadow of each ellipsoid, with shape (n_ellipsoids, n_points, 2).

        There are none where an axis is not a measured column.
        """
        if self.basis is None or ellipsoids is None:
            return np.empty((0, n_points, 2))
        variances, directions = np.linalg.eigh(self.basis.T @ ellipsoids.shapes @ self.basis)
        angles = np.linspace(0, 2 * np.pi, n_points)
        circle = np.stack([np.cos(angles), np.sin(angles)])
        stretch = directions * np.sqrt(np.maximum(variances, 0))[:, None, :]
        shadows = (stretch @ circle).swapaxes(1, 2) + (ellipsoids.centres @ self.basis)[:, None]
        for axis, name in enumerate(self.columns or ()):
            column = self.table.columns.index(name)
            shadows[..., axis] = self._placed(self.space.restore(shadows[..., axis], column), axis)
        return shadows

    def _placed(self, values: Floats, axis: int) -> Floats:
        log = self.logs[axis]
        return log.place(values) if log else values

    def _axis(self, name: str, rows: Ints | slice) -> Floats:
        table = self.table
        if name in table.columns:
            return table.matrix[rows, table.columns.index(name)]
        if name == ROW_AXIS and name not in table.parsed:
            return np.arange(len(table), dtype=np.float64)[rows]
        return table.values(name)[rows]


def _space(report: Assessment) -> ColumnSpace:
    return report.result.space or ColumnSpace.robust(_sample(report))


def _sample(report: Assessment) -> Floats:
    matrix = report.seen.matrix
    return matrix[thinned(np.arange(len(matrix)), _SAMPLE_ROWS)]


def axis_choices(table: Table) -> list[str]:
    """Return what an axis can show, the measured columns first."""
    components = [COMPONENTS] if len(table.columns) > 1 else []
    return list(dict.fromkeys([*table.columns, *components, *table.candidates, ROW_AXIS]))


def column_pair(report: Assessment, x: str, y: str) -> Projection:
    """Return the plot of `y` against `x`, each one of `table.candidates` or `ROW_AXIS`."""
    table, basis = report.table, None
    for name in (x, y):
        if name != ROW_AXIS and name not in table.candidates:
            raise ValueError(f"Cannot plot {name!r}. Choose among {table.candidates}.")
    if x in table.columns and y in table.columns:
        basis = np.eye(len(table.columns))[:, [table.columns.index(x), table.columns.index(y)]]
    return Projection(table, _space(report), (x, y), (x, y), basis)


def principal_components(report: Assessment) -> Projection:
    """Return the plane in which the rows spread most, in the detector's own coordinates."""
    table, space = report.table, _space(report)
    if len(table.columns) < 2:
        return column_pair(report, ROW_AXIS, table.columns[0])
    z = space.transform(_sample(report))
    # One wild cell would otherwise take a whole component for itself.
    z = np.clip(z, *np.quantile(z, [0.01, 0.99], axis=0))
    z -= z.mean(axis=0)
    variances, directions = np.linalg.eigh(z.T @ z)
    basis = directions[:, :-3:-1]
    basis = basis * np.sign(basis[np.abs(basis).argmax(axis=0), [0, 1]])
    first, second = variances[:-3:-1] / (variances.sum() or 1.0)
    labels = (f"component 1 ({first:.0%} of spread)", f"component 2 ({second:.0%} of spread)")
    return Projection(table, space, labels, None, basis)


def best_projection(report: Assessment) -> Projection:
    """Return the axes on which most flagged rows stand clear, or else the clusters part best."""
    table = report.table
    if len(table.columns) == 1:
        return column_pair(report, ROW_AXIS, table.columns[0])
    if len(table.columns) == 2:
        return column_pair(report, *table.columns)
    groups = report.peers
    rows = thinned(report.flagged, _ROWS_TO_SHOW)
    if len(rows) == 0 and len(groups) == 1 and len(table.columns) > _COLUMNS_TO_TRY:
        # No pair of so many columns has a claim to stand for the table.
        return principal_components(report)
    if len(rows) == 0:
        medians = np.array([peers.median for peers in groups])
        parting = np.ptp(medians, axis=0) / np.mean([peers.scale for peers in groups], axis=0)
        x, y = np.sort(np.argsort(-parting, kind="stable")[:2])
        return column_pair(report, table.columns[x], table.columns[y])

    X = table.matrix[rows]
    z = [peers.standardise(X) for peers in groups]
    oddness = np.minimum(np.abs(z).min(axis=0), _PLAIN).mean(axis=0)
    blamed = [c for account in accounts(groups, X, np.full(len(X), -1)) for c in account.culprits]
    oddness += _PLAIN * np.bincount(blamed, minlength=len(oddness)) / len(rows)
    shortlist = np.sort(np.argsort(-oddness, kind="stable")[:_COLUMNS_TO_TRY])
    clarity = {pair: _clarity(groups, z, *pair) for pair in combinations(shortlist.tolist(), 2)}
    x, y = max(clarity, key=clarity.__getitem__)
    # Real units are easier to read, so components have to be clearly better.
    if clarity[x, y] < 0.8 * _PLAIN:
        components = principal_components(report)
        if _clarity_of(components, report, rows) > 1.25 * clarity[x, y]:
            return components
    return column_pair(report, table.columns[x], table.columns[y])


def _clarity(groups: list[Peers], z: list[Floats], x: int, y: int) -> float:
    """The mean distance of the flagged rows from their nearest cluster, in two columns."""
    squares = []
    for peers, rows in zip(groups, z, strict=True):
        link = peers.correlation[x, y]
        squares.append(rows[:, x] ** 2 + (rows[:, y] - link * rows[:, x]) ** 2 / (1 - link**2))
    distances = np.sqrt(np.min(squares, axis=0))
    return float(np.mean(np.minimum(distances, _PLAIN) + 0.01 * np.log1p(distances)))


def _clarity_of(projection: Projection, report: Assessment, rows: Ints) -> float:
    def flat(X: Floats) -> Floats:
        return projection.space.transform(X) @ projection.basis

    groups = [
        Peers.of(0, flat(peers.sample), np.arange(len(peers.sample)), np.full(2, 1e-9))
        for peers in report.peers
    ]
    flagged = flat(report.table.matrix[rows])
    return _clarity(groups, [peers.standardise(flagged) for peers in groups], 0, 1)
