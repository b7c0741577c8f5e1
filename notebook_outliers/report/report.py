"""An assessment with its ways out: tables, files, figures and code."""

import warnings
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from ..assessment import Assessment
from ..assessment.stability import count_votes
from ..detectors.shared_work import SharedWork
from ..export.csv_files import csv_pieces
from ..export.file_tables import annotated_table, cleaned_table, corrections_table, worksheets
from ..export.frames import Outcome, beside, verdict_frame
from ..messages.remedies import Note
from ..reading.saving import Destination, deliver
from ..review.review import Review

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..plotting.geometry import Projection


class FlaggedRowsKept(UserWarning):
    """A cleaned table keeps the rows of a large finding on which nobody has decided."""


@dataclass(frozen=True, eq=False, repr=False)
class Report(Assessment):
    """The verdict on every row of a table, with its findings and their reasons. It never changes.

    A *position* counts the input's rows from 0, as `.iloc` does. Each `to_...` export writes to
    `path`, or returns bytes where there is no path.
    """

    @classmethod
    def of(cls, assessment: Assessment) -> Self:
        """Return the report on an assessment."""
        return cls(*(getattr(assessment, field.name) for field in fields(Assessment)))

    def to_frame(self) -> pd.DataFrame:
        """Return `is_outlier`, `score`, `cluster` and `reason` for every row, on its own index.

        `is_outlier` and `score` are missing where a row was not scored, and `cluster` also where
        it is an outlier. With stability there is a column `stability`: the share of settings
        under which the row is flagged.
        """
        return self._frame.copy()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        return verdict_frame(self)

    def outliers(self) -> pd.DataFrame:
        """Return the flagged rows, oddest first, with their own columns and their verdicts."""
        table, rows = self.table, self.flagged
        own = table.source if table.source.columns.nlevels == 1 else table.frame
        return beside(own.iloc[rows], verdict_frame(self, rows))

    def with_stability(self, shared: SharedWork | None = None) -> "Report":
        """Return this report with the number of settings under which each row is flagged."""
        return replace(self, stability=count_votes(self, shared))

    def annotated(self, review: Review | None = None) -> pd.DataFrame:
        """Return the corrected table with verdicts and decisions after its own columns."""
        return Outcome(self, review).annotated(self.to_frame())

    def cleaned(self, review: Review | None = None) -> pd.DataFrame:
        """Return the corrected table without rejected rows and outliers that have no decision.

        An undecided finding of more than 50 rows stays, with a warning that says so.
        """
        return self._to_clean(review).cleaned()

    def kept_note(self, review: Review | None = None) -> Note | None:
        """Return the text of the warning that `cleaned` would give, if any."""
        return Outcome(self, review).kept_note

    def _to_clean(self, review: Review | None) -> Outcome:
        outcome = Outcome(self, review)
        if outcome.kept_note:
            warnings.warn(outcome.kept_note, FlaggedRowsKept, stacklevel=3)
        return outcome

    def to_csv(
        self,
        path: Destination | None = None,
        *,
        review: Review | None = None,
        cleaned: bool = False,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> bytes | None:
        """Export the annotated table, or the cleaned one, as CSV.

        The cells of a file are written as they were saved, with its separator and decimal mark
        unless others are given. Under another `decimal`, numbers are written as bare digits.
        """
        if cleaned:
            table = cleaned_table(self._to_clean(review))
        else:
            table = annotated_table(Outcome(self, review), self._frame)
        return deliver(csv_pieces(table, separator, decimal), path)

    def to_excel(
        self,
        path: Destination | None = None,
        *,
        review: Review | None = None,
        cleaned: bool = False,
    ) -> bytes | None:
        """Export a workbook of all rows and the outliers, or of the cleaned table.

        Further sheets hold the corrections and the notes.
        """
        from ..export.excel import workbook_bytes

        outcome = self._to_clean(review) if cleaned else Outcome(self, review)
        return deliver(workbook_bytes(worksheets(outcome, None if cleaned else self._frame)), path)

    def to_log(self, path: Destination | None = None, *, review: Review) -> bytes | None:
        """Export the corrections as CSV: the row, column, old value, new value and note of each."""
        return deliver(csv_pieces(corrections_table(Outcome(self, review))), path)

    def to_html(
        self, path: Destination | None = None, *, review: Review | None = None
    ) -> bytes | None:
        """Export one self-contained page with the outliers, their reasons and figures."""
        from ..export.pages import full_page

        return deliver(full_page(self, review).encode(), path)

    def to_json(
        self, path: Destination | None = None, *, review: Review | None = None
    ) -> bytes | None:
        """Export the findings for other programs, in a versioned format."""
        from ..export.findings_json import findings_json

        return deliver(findings_json(self, review), path)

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
        shown = self.found[:10]
        lines = [self.summary, *(f"  {self.title(f)}: {self.reason(f)}" for f in shown)]
        if len(self.found) > len(shown):
            lines.append(f"  and {len(self.found) - len(shown):,} more")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        from ..export.pages import notebook_card

        return notebook_card(self)
