"""Findings and rows as the lines of a list, ready to print on a page or in the explorer."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._numeric.arrays import Ints
from ..assessment import Assessment
from ..detectors.stability import Stability
from ..findings import Finding
from ..messages.wording import count, score
from ..plotting.cell_marks import suggested
from ..review import Review


class Line(NamedTuple):
    """Each field is "" where there is nothing to say.

    `decision` is "keep", "reject", "unsure", "corrected", "changed" where a row changed after its
    decision, or "mixed" where the rows of a finding differ in decision or note.
    """

    name: str
    score: str
    votes: str
    reason: str
    suggestion: str = ""
    decision: str = ""
    note: str = ""


def row_lines(
    report: Assessment, positions: Ints, review: Review | None, stability: Stability | None
) -> list[Line]:
    """Return a line for each row, with all its reasons."""
    names, reasons = report.table.row_names(positions), report.reasons(positions)
    lines = []
    for position, name, reason in zip(positions, names, reasons, strict=True):
        row = np.array([position])
        numbers = score(report.scores[position]), _votes(report, row, stability)
        lines.append(Line(name, *numbers, reason, "", *_standing(review, row)))
    return lines


def finding_lines(
    report: Assessment,
    findings: Sequence[Finding],
    review: Review | None,
    stability: Stability | None,
) -> list[Line]:
    """Return one line for each finding, however many rows it has."""
    return [
        Line(
            count(len(f.positions), "row") if len(f.positions) > 1 else report.title(f),
            score(f.score) if f.flags else "",
            _votes(report, f.positions, stability),
            report.reason(f),
            _suggestion(report, f),
            *_standing(review, f.positions, [cells.column for cells in f.cells]),
        )
        for f in findings
    ]


def _votes(report: Assessment, positions: Ints, stability: Stability | None) -> str:
    """Several rows get their median."""
    if stability is None or not report.is_scored[positions].any():
        return ""
    return f"{int(np.median(stability.votes[positions]))} of {stability.n_settings}"


def _suggestion(report: Assessment, finding: Finding) -> str:
    repairs = [cells for cells in finding.cells if cells.suggestion is not None]
    if len(repairs) > 2:
        return count(sum(len(cells.positions) for cells in repairs), "new value")
    return " and ".join(dict.fromkeys(suggested(report.table, cells) for cells in repairs))


def _standing(
    review: Review | None, positions: Ints, columns: Sequence[str] = ()
) -> tuple[str, str]:
    """Return the decision and the note that rows share. Only corrections to `columns` count."""
    if review is None or not len(positions):
        return "", ""
    corrected = {row for row, name in review.corrected(positions) if not columns or name in columns}
    decisions = Counter(
        "changed" if changed else decision or "corrected" * (position in corrected)
        for position, decision, changed in zip(
            positions.tolist(),
            review.decisions(positions),
            review.is_changed(positions),
            strict=True,
        )
    )
    notes = set(review.notes(positions))
    if len(decisions) > 1 or len(notes) > 1:
        return "mixed", ", ".join(f"{n:,} {name or 'undecided'}" for name, n in decisions.items())
    return next(iter(decisions)), notes.pop()
