"""The list of downloads that an interface offers."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..export.csv_files import csv_bytes
from ..export.file_tables import cleaned_table, worksheets
from ..export.frames import Outcome
from ..review import Review
from ..tables import Table
from .report import Report

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class Export(NamedTuple):
    """A download: `make(report, review)` returns the bytes of the file.

    One that `is_cleaned` does not warn, so whoever offers it shows `report.kept_note(review)`.
    """

    label: str
    file_name: str
    mime: str
    make: Callable[[Report, Review], Any]
    is_cleaned: bool = False

    def name_for(self, table: Table) -> str:
        """Return a name such as "sales-March-cleaned.csv", after the table's file and sheet."""
        if table.saved is None:
            return self.file_name
        stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]+', "-", table.saved.stem).lstrip(".")[:80]
        return f"{stem}{'.' if self.file_name == 'review.json' else '-'}{self.file_name}"


def _cleaned_workbook(report: Report, review: Review) -> bytes:
    from ..export.excel import workbook_bytes

    return workbook_bytes(worksheets(Outcome(report, review), None))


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
        lambda report, review: csv_bytes(cleaned_table(Outcome(report, review))),
        is_cleaned=True,
    ),
    "cleaned excel": Export(
        "Cleaned table (Excel)", "cleaned.xlsx", _EXCEL, _cleaned_workbook, is_cleaned=True
    ),
    "corrections": Export(
        "Corrections (CSV)",
        "corrections.csv",
        "text/csv",
        lambda report, review: report.to_log(review=review),
    ),
    "html": Export(
        "Report (HTML)",
        "outliers.html",
        "text/html",
        lambda report, review: report.to_html(review=review),
    ),
    "json": Export(
        "Findings (JSON)",
        "findings.json",
        "application/json",
        lambda report, review: report.to_json(review=review),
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
