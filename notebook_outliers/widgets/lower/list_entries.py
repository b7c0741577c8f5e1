"""What stands on each line of one page of the list."""

from typing import NamedTuple

import numpy as np

from ..._numeric.arrays import Ints
from ...export.lines import Line, finding_lines, row_lines
from ...findings import Finding
from ...plotting.cell_marks import cell_texts
from ..state import ExplorerState
from .listings import Memo
from .state import MEMBER_LINES, PaneState


class ListEntry(NamedTuple):
    """A line, which is a `finding`, or one row, or a row listed under its finding."""

    line: Line
    positions: Ints
    finding: Finding | None = None
    is_member: bool = False


class FindingLines:
    """Keeps the line of a finding until one of its rows is edited, since it may have very many."""

    def __init__(self, state: ExplorerState) -> None:
        self._state, self._memo, self._edition = state, Memo(), state.review.edition
        self._lines: dict[Finding, Line] = {}

    def of(self, findings: list[Finding]) -> list[Line]:
        """Return the lines of one page, and forget those of the last."""
        state, review = self._state, self._state.review
        edited, self._edition = review.edited_since(self._edition), review.edition
        if self._memo.changed("basis", state.report, state.stability) or edited is None:
            kept = {}
        else:
            kept = {
                finding: line
                for finding, line in self._lines.items()
                if not (len(edited) and np.isin(finding.positions, edited).any())
            }
        new = [finding for finding in findings if finding not in kept]
        kept.update(
            zip(new, finding_lines(state.report, new, review, state.stability), strict=True)
        )
        self._lines = {finding: kept[finding] for finding in findings}
        return list(self._lines.values())


def finding_entries(
    state: ExplorerState, pane: PaneState, findings: list[Finding], lines: list[Line]
) -> list[ListEntry]:
    """Return the lines of findings, with some rows under the one that is open."""
    entries = []
    for finding, line in zip(findings, lines, strict=True):
        entries.append(ListEntry(line, finding.positions, finding))
        if finding is pane.unfolded:
            members = finding.positions[pane.member_page * MEMBER_LINES :][:MEMBER_LINES]
            entries += [_as_member(state, finding, one) for one in row_entries(state, members)]
    return entries


def _as_member(state: ExplorerState, finding: Finding, entry: ListEntry) -> ListEntry:
    """The finding has given the reason, so each of its rows gives its own values."""
    table, rows = state.report.table, entry.positions
    columns = [name for name in finding.columns if name in table.frame][:4]
    values = [f"{name} is {cell_texts(table, name, rows)[0] or 'missing'}" for name in columns]
    return ListEntry(
        entry.line._replace(reason=", ".join(values) or "One of these"), rows, None, True
    )


def row_entries(state: ExplorerState, positions: Ints) -> list[ListEntry]:
    """Return the lines of rows. In a comparison, a reason comes from any detector that has one."""
    lines = row_lines(state.report, positions, state.review, state.stability)
    for report in state.comparison.reports.values() if state.comparison else ():
        if not all(line.reason for line in lines):
            pairs = zip(lines, report.reasons(positions), strict=True)
            lines = [line._replace(reason=line.reason or reason) for line, reason in pairs]
    return [ListEntry(line, positions[i : i + 1]) for i, line in enumerate(lines)]
