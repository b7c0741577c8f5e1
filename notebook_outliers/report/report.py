"""The answer for one table and one detector."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._numeric.arrays import Floats, Ints, Mask
from ..detectors.adapters import Verdicts, final_step, fit_verdicts, fresh_detector
from ..detectors.base import Detector
from ..detectors.shared_work import SharedWork
from ..detectors.stability import Stability
from ..detectors.stability import stability as count_votes
from ..export import frames as exports
from ..messages.wording import count
from ..plotting.geometry import ROW_AXIS
from ..reading.saving import Destination, deliver
from ..reading.sources import library_of
from ..review.review import Review
from ..tables import Table, prepare
from .reasons import Explainer
from .remarks import remarks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..plotting.geometry import Projection


class Explanation(NamedTuple):
    """One row against the rows like it.

    `profile` has a line per measured column: the row's `value`; its peers' `low`, `median` and
    `high`; the `deviation` of the value in their standard deviations; and whether the column is
    `blamed`. `columns` is the x and y of the plot that exposes the row. `cluster` is that of its
    peers, and `n_peers` their number.
    """

    name: str
    reason: str
    cluster: int | None
    n_peers: int
    profile: pd.DataFrame
    columns: tuple[str, str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The verdict on every row of a table, with reasons. It never changes.

    A *position* counts the input's rows from 0, as `.iloc` does. Each `to_...` export writes to
    `path`, or returns bytes where there is no path.

    Attributes
    ----------
    table : Table
        The input, and the matrix that was measured.
    detector : estimator
        The fitted copy of the detector.
    recipe : estimator
        The detector as it was before the fit.
    stability : (votes, n_settings), or None
        On request: for each row of `table.matrix`, how many settings flag it.
    """

    table: Table
    detector: Any
    verdicts: Verdicts
    recipe: Any
    stability: Stability | None = None
    fitted_on: "Report | None" = None

    @property
    def scores(self) -> Floats:
        """The score of each row of `table.matrix`. Larger is odder."""
        return self.verdicts.scores

    @property
    def is_outlier(self) -> Mask:
        """The verdict on each row of `table.matrix`."""
        return self.verdicts.is_outlier

    @property
    def nearest_cluster(self) -> Ints:
        """The cluster of each row of `table.matrix`, or for an outlier the closest one."""
        return self.verdicts.nearest_cluster

    @cached_property
    def flagged(self) -> Ints:
        """The positions of the outliers, oddest first."""
        rows = np.flatnonzero(self.is_outlier)
        positions = self.table.rows[rows[np.argsort(-self.scores[rows], kind="stable")]]
        positions.flags.writeable = False
        return positions

    @cached_property
    def explainer(self) -> Explainer:
        reference = self.fitted_on.explainer if self.fitted_on else None
        return Explainer(self.table, self.verdicts, final_step(self.detector), reference)

    @property
    def notes(self) -> list[str]:
        """Whatever was set aside or adapted, in plain sentences."""
        adapted = getattr(final_step(self.detector), "notes_", [])
        return [*self.table.notes, *self._remarks, *adapted]

    @cached_property
    def _remarks(self) -> list[str]:
        return remarks(self.table, self.explainer.relations)

    @property
    def summary(self) -> str:
        """One line, such as "5 outliers in 342 rows · 3 clusters · 2 rows not scored"."""
        n_flagged, n_scored = int(np.count_nonzero(self.is_outlier)), len(self.table.rows)
        found = count(n_flagged, "outlier") if n_flagged else "No outliers"
        parts = [f"{found} in {count(n_scored, 'row')}"]
        if isinstance(detector := final_step(self.detector), Detector):
            parts.append(count(detector.n_clusters_, "cluster"))
        if n_scored < len(self.table):
            parts.append(f"{count(len(self.table) - n_scored, 'row')} not scored")
        return " · ".join(parts)

    def reasons(self, positions: ArrayLike) -> list[str]:
        """Return why each row is flagged or not scored, and "" for an ordinary row."""
        positions = self.table.checked(positions)
        rows = self.table.matrix_rows(positions)
        reasons = np.full(len(rows), "", dtype=object)
        if (unscored := rows < 0).any():
            reasons[unscored] = self.table.why_unscored(positions[unscored])
        flagged = ~unscored
        flagged[flagged] = self.is_outlier[rows[flagged]]
        if flagged.any():
            reasons[flagged] = self.explainer.reasons(rows[flagged])
        return reasons.tolist()

    def explain(self, position: int) -> Explanation:
        """Return the profile of one row against its group, and the columns that expose it."""
        table, rows = self.table, self.table.matrix_rows([position])
        (name,), (reason,) = table.row_names([position]), self.reasons([position])
        if rows[0] < 0:
            peers, culprits, axes = self.explainer.groups[0], [], None
            values = np.array([table.values(column)[position] for column in table.columns])
        else:
            (account,) = self.explainer.accounts(rows)
            peers, values = account.peers, table.matrix[rows[0]]
            culprits = (account.culprits or account.extremes) if reason else []
            best = [table.columns[j] for j in self.explainer.exposing_columns(rows[0], account)]
            axes = (best[0], best[1]) if len(best) > 1 else (ROW_AXIS, best[0])
        profile = pd.DataFrame(
            {
                "value": values,
                "low": peers.low,
                "median": peers.median,
                "high": peers.high,
                "deviation": peers.standardise(values),
                "blamed": np.isin(np.arange(len(values)), culprits),
            },
            index=table.columns,
        )
        return Explanation(name, reason, peers.cluster if axes else None, peers.size, profile, axes)

    def to_frame(self) -> pd.DataFrame:
        """Return `is_outlier`, `score`, `cluster` and `reason` for every row, on its own index.

        `is_outlier` and `score` are missing where a row was not scored, and `cluster` also where
        it is an outlier. With stability there is a column `stability`: the share of settings
        under which the row is flagged.
        """
        return self._frame.copy()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return exports.verdict_frame(self)

    def outliers(self) -> pd.DataFrame:
        """Return the flagged rows, oddest first, with their own columns and their verdicts."""
        return self.annotated().iloc[self.flagged]

    def with_stability(self, shared: SharedWork | None = None) -> "Report":
        """Return this report with the number of settings under which each row is flagged."""
        return replace(self, stability=count_votes(self.table.matrix, shared=shared))

    def annotated(self, review: Review | None = None) -> pd.DataFrame:
        """Return the table with verdicts and decisions after its own columns, which all stay."""
        return exports.annotated(self, review)

    def cleaned(self, review: Review | None = None) -> pd.DataFrame:
        """Return the table without rejected rows, and without outliers that have no decision."""
        return exports.cleaned(self, review)

    def to_csv(
        self,
        path: Destination | None = None,
        *,
        review: Review | None = None,
        cleaned: bool = False,
    ) -> bytes | None:
        """Export the annotated table, or the cleaned one, as CSV."""
        from ..export.sheets import csv_bytes

        return deliver(csv_bytes(exports.for_file(self, review, cleaned)), path)

    def to_excel(
        self,
        path: Destination | None = None,
        *,
        review: Review | None = None,
        cleaned: bool = False,
    ) -> bytes | None:
        """Export a workbook of the outliers, all rows and the notes, or of the cleaned table."""
        from ..export.sheets import workbook_bytes

        rows = exports.for_file(self, review, cleaned)
        sheets = {"Cleaned": rows} if cleaned else exports.worksheets(self, rows)
        return deliver(workbook_bytes(sheets), path)

    def to_html(
        self, path: Destination | None = None, *, review: Review | None = None
    ) -> bytes | None:
        """Export one self-contained page with the outliers, their reasons and figures."""
        from ..export.pages import full_page

        return deliver(full_page(self, review).encode(), path)

    def figure(
        self, x: "str | Projection | None" = None, y: str | None = None, **options: Any
    ) -> "Figure":
        """Return a matplotlib figure of `y` against `x`, by default on the most telling axes.

        `options` are `size` in inches, `title`, and `ax` to draw into existing axes.
        """
        from ..plotting.figure import scatter_figure

        return scatter_figure(self, x, y, **options)

    def to_png(
        self,
        path: Destination | None = None,
        *,
        x: "str | Projection | None" = None,
        y: str | None = None,
        dpi: int = 150,
    ) -> bytes | None:
        """Export `figure(x, y)` as a PNG image."""
        from ..plotting.figure import png_bytes

        return deliver(png_bytes(self.figure(x, y), dpi), path)

    def to_code(
        self,
        path: Destination | None = None,
        *,
        review: Review | None = None,
        variable: str = "data",
    ) -> str:
        """Return Python code that gives this result again, and write it to `path` if given.

        The code reads the file again, or else takes the table from `variable`.
        """
        from ..export.code import script

        code = script(self, review, variable)
        deliver(code.encode(), path)
        return code

    def __repr__(self) -> str:
        shown = self.flagged[:10]
        pairs = zip(self.table.row_names(shown), self.reasons(shown), strict=True)
        lines = [self.summary, *(f"  {name}: {reason}" for name, reason in pairs)]
        if len(self.flagged) > len(shown):
            lines.append(f"  and {len(self.flagged) - len(shown):,} more")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        from ..export.pages import notebook_card

        return notebook_card(self)


def build_report(table: Table, detector: Any = None, shared: SharedWork | None = None) -> Report:
    """Fit a copy of `detector` to a prepared table. `shared` holds work from earlier fits to it."""
    recipe = fresh_detector(detector)
    fitted = clone(recipe, safe=False)
    verdicts = fit_verdicts(fitted, table.measurements, shared)
    return Report(table, fitted, verdicts.read_only(), recipe)


def detect(
    data: Any,
    detector: Any = None,
    columns: Iterable[Hashable] | None = None,
    *,
    stability: bool = False,
) -> Any:
    """Find the odd rows of a table, and say why each is odd.

    Parameters
    ----------
    data : DataFrame, array or path
        A pandas, polars or Dask DataFrame, an array, or a file that `read_table` opens. It is
        never changed.
    detector : estimator, optional
        `ClusterMahalanobis()` by default. Any outlier detector from this package, scikit-learn
        or PyOD will do, or a Pipeline that ends in one. A copy of it is fitted.
    columns : list of column names, optional
        The columns to measure. By default: all numbers that are not IDs, codes or dates.
    stability : bool
        Also count, for each row, the settings under which it is flagged.

    Returns
    -------
    Report
        For a Dask DataFrame, a `PartitionedReport`.

    Examples
    --------
    >>> report = detect("measurements.xlsx")
    >>> report.outliers()
    """
    if library_of(data) in ("dask", "dask_expr"):
        from .partitions import detect_by_partition

        return detect_by_partition(data, detector, columns, stability=stability)
    shared = SharedWork()
    report = build_report(prepare(data, columns), detector, shared)
    return report.with_stability(shared) if stability else report
