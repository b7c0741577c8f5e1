"""The tables that a report hands over, and the list of downloads that an interface offers."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._numeric.arrays import Ints
from ..review.review import Review

if TYPE_CHECKING:
    from ..report.report import Report

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Export(NamedTuple):
    """A download: `make(report, review)` returns the bytes of the file."""

    label: str
    file_name: str
    mime: str
    make: Callable[["Report", Review], Any]


EXPORTS = {
    "csv": Export(
        "Table with verdicts (CSV)",
        "verdicts.csv",
        "text/csv",
        lambda report, review: report.to_csv(review=review),
    ),
    "excel": Export(
        "Table with verdicts (Excel)",
        "verdicts.xlsx",
        _EXCEL,
        lambda report, review: report.to_excel(review=review),
    ),
    "cleaned": Export(
        "Cleaned table (CSV)",
        "cleaned.csv",
        "text/csv",
        lambda report, review: report.to_csv(review=review, cleaned=True),
    ),
    "html": Export(
        "Report (HTML)",
        "outliers.html",
        "text/html",
        lambda report, review: report.to_html(review=review),
    ),
    "png": Export("Figure (PNG)", "outliers.png", "image/png", lambda report, _: report.to_png()),
    "code": Export(
        "Python code",
        "find_outliers.py",
        "text/x-python",
        lambda report, review: report.to_code(review=review).encode(),
    ),
    "review": Export(
        "Review (JSON)", "review.json", "application/json", lambda _, review: review.to_bytes()
    ),
}


def _sparse_text(n_rows: int, positions: Ints, texts: list[str]) -> Any:
    """Return a column that is "" except at `positions`, without a Python object per row."""
    codes = np.zeros(n_rows, dtype=np.int32)
    codes[positions] = np.arange(1, len(positions) + 1)
    return pa.array(["", *texts], pa.large_string()).take(codes).to_pandas().array


def verdict_frame(report: "Report") -> pd.DataFrame:
    """Return the verdict, score, cluster and reason of every row."""
    table, flagged, unscored = report.table, report.is_outlier, ~report.is_scored
    clusters = report.nearest_cluster.astype(np.int64)
    explained = np.flatnonzero(flagged | unscored)
    columns = {
        "is_outlier": pd.arrays.BooleanArray(flagged, unscored, copy=True),
        "score": report.scores.copy(),
        "cluster": pd.arrays.IntegerArray(clusters, flagged | (clusters < 0)),
        "reason": _sparse_text(len(table), explained, report.reasons(explained)),
    }
    if stability := report.stability:
        columns["stability"] = np.where(unscored, np.nan, stability.votes / stability.n_settings)
    return pd.DataFrame(columns, index=table.frame.index, copy=False)


def annotated(report: "Report", review: Review | None) -> pd.DataFrame:
    """Return the user's columns and then ours, renaming ours wherever a name is taken."""
    table, added = report.table, report.to_frame()
    if review is not None:
        review = review.on(table)
        rows = review.positions()
        added["decision"] = _sparse_text(len(table), rows, review.decisions(rows))
        added["note"] = _sparse_text(len(table), rows, review.notes(rows))
    flat = table.source.columns.nlevels == 1
    result = (table.source if flat else table.frame).copy(deep=False)
    # Excel ignores letter case in the headings of a table.
    taken = {str(name).lower() for name in (*result.columns, *result.index.names)}
    with warnings.catch_warnings():
        # pandas advises a copy of any wide table that was read column by column.
        warnings.simplefilter("ignore", pd.errors.PerformanceWarning)
        for name, column in added.items():
            while name in taken:
                name = f"outlier_{name}"
            result[name] = column.array
    return result


def cleaned(report: "Report", review: Review | None) -> pd.DataFrame:
    """A decision overrules a flag. Rows that are in doubt, or were not scored, stay."""
    stays = np.ones(len(report.table), dtype=bool)
    stays[report.flagged] = False
    if review is not None:
        review = review.on(report.table)
        stays[review.positions("keep")] = stays[review.positions("unsure")] = True
        stays[review.positions("reject")] = False
    return report.table.source.iloc[np.flatnonzero(stays)]


def for_file(report: "Report", review: Review | None, only_clean: bool) -> pd.DataFrame:
    """Return the table to write. A cleaned file has the columns of the original, and no more."""
    if not only_clean:
        return annotated(report, review)
    rows = cleaned(report, review)
    return rows.reset_index(drop=True) if only_counts(report.table.source.index) else rows


def only_counts(index: pd.Index) -> bool:
    """Whether an index says nothing but 0, 1, 2 and so on."""
    return index.names == [None] and index.equals(pd.RangeIndex(len(index)))


def worksheets(report: "Report", everything: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the sheets for an annotated table. The first is the one that programs read."""
    outliers = everything.iloc[report.flagged]
    if outliers.index.names == [None]:
        outliers = outliers.rename_axis("row")
    notes = pd.DataFrame({"note": [report.summary, *report.notes]})
    return {"All rows": everything, "Outliers": outliers, "Notes": notes}
