"""From whatever a user hands over to a report."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Unpack

from ..assessment import Options
from ..assessment.reference import reference_table
from ..detectors.shared_work import SharedWork
from ..reading import ReadingOptions, with_options
from ..reading.sources import library_of
from ..tables import prepare, prepare_like
from .building import build_report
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
    options = Options(cells, by, reference, ranges, missing)
    if library_of(data) in ("dask", "dask_expr"):
        return detect_by_partition(data, detector, columns, options, stability=stability)
    shared = SharedWork()
    data = with_options(data, **reading)
    if reference is None:
        table = prepare(data, columns, missing=options.missing)
    else:
        # A table of a few rows cannot show what its columns are, so the reference says.
        table = prepare_like(data, reference_table(options, columns))
    report = build_report(table, detector, shared, options)
    return report.with_stability(shared) if stability else report
