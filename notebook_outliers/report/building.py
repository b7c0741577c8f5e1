"""From a prepared table to a report."""

from typing import Any

from ..assessment import Options
from ..assessment.pipeline import assess
from ..assessment.reference import reference_table
from ..detectors.shared_work import SharedWork
from ..tables import Table, prepare, prepare_like
from .report import Report


def table_for(data: Any, columns: Any, options: Options) -> Table:
    """Prepare a table as `options` call for."""
    if options.reference is None:
        return prepare(data, columns, missing=options.missing or None)
    # A table of a few rows cannot show what its columns are, so the reference says.
    return prepare_like(data, reference_table(options, columns))


def build_report(
    table: Table,
    detector: Any = None,
    shared: SharedWork | None = None,
    options: Options | None = None,
) -> Report:
    """Fit a copy of `detector` to a prepared table. `shared` holds work from earlier fits to it."""
    return Report.of(assess(table, detector, shared or SharedWork(), options or Options()))
