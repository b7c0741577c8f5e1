"""From whatever a user hands over to a report."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from ..assessment import Options
from ..detectors.shared_work import SharedWork
from ..reading import ReadingOptions, with_options
from ..reading.sources import library_of
from .building import build_report, table_for
from .partitions import detect_by_partition


def detect(
    data: Any,
    detector: Any = None,
    columns: Iterable[Hashable] | None = None,
    *,
    cells: bool | str = "auto",
    by: Hashable | Sequence[Hashable] | None = None,
    reference: Any = None,
    ranges: Mapping[Hashable, tuple[Any, Any]] | None = None,
    missing: Mapping[Hashable, Sequence[Any]] | None = None,
    stability: bool = False,
    **reading: Unpack[ReadingOptions],
) -> Any:
    """Find the odd rows and cells of a table, and say why each is odd.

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
    cells : "auto" or bool
        Whether to check single cells, labels and dates before the detector judges whole rows.
        "auto" does so with `ClusterMahalanobis`, but for its `paper()` rules, and with `Consensus`.
    by : column name or list of them, optional
        Judge each row within its group, by the group's own centre, spread and trend.
    reference : DataFrame, path or Report, optional
        A trusted table against which to judge `data`, which may then have a single row.
    ranges : dict, optional
        By column, the least and greatest possible value, as in `{"age": (0, 110)}`. None is an
        open end. A value outside is always flagged.
    missing : dict, optional
        By column, the values that stand for a gap, as in `{"skin": [0]}`.
    stability : bool
        Also count, for each row, the settings under which it is flagged.
    sheet, separator, decimal, encoding, header
        How to read a file, as in `read_table`.

    Returns
    -------
    Report
        For a Dask DataFrame, a `PartitionedReport`.

    Examples
    --------
    >>> report = detect("measurements.xlsx")
    >>> report.findings()
    """
    options = Options(cells, by, reference, ranges, missing)
    if library_of(data) in ("dask", "dask_expr"):
        return detect_by_partition(data, detector, columns, options, stability=stability)
    shared = SharedWork()
    table = table_for(with_options(data, **reading), columns, options)
    report = build_report(table, detector, shared, options)
    return report.with_stability(shared) if stability else report
