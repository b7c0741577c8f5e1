"""From a prepared table to a report."""

from typing import Any

from ..assessment import Options
from ..assessment.pipeline import assess
from ..detectors.shared_work import SharedWork
from ..tables import Table
from .report import Report


def build_report(
    table: Table,
    detector: Any = None,
    shared: SharedWork | None = None,
    options: Options | None = None,
) -> Report:
    """Fit a copy of `detector` to a prepared table. `shared` holds work from earlier fits to it."""
    return Report.of(assess(table, detector, shared or SharedWork(), options or Options()))
