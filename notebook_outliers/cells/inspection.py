"""All checks of single cells, in order: the step before the paper's first."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from ..findings import Finding, score_of
from ..tables import Table
from .calibration import discounted, misfit_discounts, prior_shift
from .codes import Code, code_findings, find_codes
from .exact import exact_findings
from .labels import Contradiction, LabelModel
from .layout import Layout
from .numbers.blame import SWAP, Blame
from .numbers.blocks import TableModel
from .numbers.model import ERROR_SHARE
from .relations import Relation, broken_relations, find_relations
from .rows import UNKNOWN, Rows
from .sampling import draw_samples

# A cell with these log odds is a gap to the row method, which has its say on any less plain.
_PLAINLY_WRONG = 3.0
_BATCH_ROWS = 6
# Some programs write the largest float for "no value", and any sum of two overflows.
_LARGEST = 1e290


@dataclass(frozen=True, eq=False)
class CellModels:
    """What the checks learnt from one table, by which they can judge another.

    `discounts` lowers the log odds in each column that its model fits badly, and `prior_shift` moves
    all of them by how many errors the table showed.
    """

    layout: Layout
    codes: Mapping[str, Sequence[Code]]
    relations: list[Relation]
    numbers: TableModel
    labels: LabelModel
    discounts: Floats
    prior_shift: float


@dataclass(frozen=True, eq=False)
class Inspection:
    """The evidence against the cells of one table, at the usual Strictness.

    Attributes
    ----------
    findings : list of Finding
        From the checks that need no model. One that would flag does so only with a score above 1.
    log_odds : ndarray, shape (n_rows,)
        That a number of the row is wrong.
    suspects : structured ndarray
        The numbers to blame, by row and then by blame. See `numbers.blame.SUSPECT`.
    contradictions : list of Contradiction
    rows : Rows
        The table as the row method is to see it, with gaps for the cells that are plainly wrong.
    blanked, empty_rows : ndarray of int
        The rows in which the model found such a cell, and those that have nothing to judge.
    prior_shift : float
        The part of every log odds that comes from how many errors the table shows.
    """

    models: CellModels
    findings: list[Finding]
    log_odds: Floats
    suspects: np.ndarray
    contradictions: list[Contradiction]
    rows: Rows
    blanked: Ints
    empty_rows: Ints
    prior_shift: float
    is_part: bool

    def scores_at(self, log_odds: Floats) -> Floats:
        """Return the scores of log odds that are mostly these, with no new work for those."""
        scores, changed = self._scores.copy(), np.flatnonzero(log_odds != self.log_odds)
        scores[changed] = score_of(log_odds[changed])
        return scores

    @cached_property
    def _scores(self) -> Floats:
        return score_of(self.log_odds)


def inspect(
    table: Table,
    layout: Layout,
    declared: Sequence[Finding] = (),
    models: CellModels | None = None,
    is_part: bool = False,
) -> Inspection:
    """Check the cells of `table`, against itself or against the table behind `models`.

    `declared` has what the user's ranges found. A table that `is_part` of a larger one has the
    models of a sample of that one.
    """
    reference = models.layout.table if models else None
    findings, matrix = (
        [*declared, *exact_findings(table, reference, is_part)],
        table.matrix.clip(-_LARGEST, _LARGEST),
    )
    _make_gaps(table, matrix, findings)
    codes = _codes(table, matrix, models)
    findings += code_findings(table, matrix, codes)
    relations = models.relations if models else find_relations(table)
    # A cell that is already accounted for breaks its relations too.
    breaches = [
        finding
        for finding in broken_relations(table, relations, None if is_part else reference)
        if not _has_new_gap(table, matrix, finding)
    ]
    _make_gaps(table, matrix, breaches)
    findings += breaches
    rows = layout.rows(table, matrix, [f for f in findings if f.kind == "spelling"])

    own = models is None
    if models is None:
        fitted, for_levels = draw_samples(table.matrix, rows)
        numbers = TableModel.fit(rows, fitted, for_levels)
        blamed = numbers.blame(rows, np.arange(len(rows)))
        discounts = misfit_discounts(blamed, numbers, len(table.columns))
    else:
        numbers, discounts = models.numbers, models.discounts
        blamed = numbers.blame(rows, None)

    # One wrong number can make a right label look wrong, so labels are judged without it.
    firsts = blamed.suspects[np.unique(blamed.suspects["row"], return_index=True)[1]]
    with _gaps_at(matrix, firsts[firsts["log_odds"] > 0]):
        labels = (
            models.labels if models else LabelModel.fit(rows, fitted, for_levels, layout.checked)
        )
        contradictions = labels.contradictions(rows, own)
    blamed = _without_wrong_labels(blamed, contradictions, rows, numbers, own)
    blamed = discounted(blamed, discounts, matrix)

    shift = models.prior_shift if models and is_part else prior_shift(blamed, findings)
    log_odds, suspects = blamed.log_odds + shift, blamed.suspects
    suspects["log_odds"] += shift
    contradictions = [one._replace(log_odds=one.log_odds + shift) for one in contradictions]
    alone = suspects[
        (suspects["log_odds"] > _PLAINLY_WRONG) & ~_in_batches(suspects, matrix, numbers)
    ]
    matrix[_cells_of(alone)] = np.nan
    matrix.flags.writeable = False
    models = models or CellModels(layout, codes, relations, numbers, labels, discounts, shift)
    return Inspection(
        *(models, findings, log_odds, suspects, contradictions, rows),
        *(np.unique(alone["row"]), _empty_rows(table), shift, is_part),
    )


def _empty_rows(table: Table) -> Ints:
    """Return the rows with no measurement, or in a table that has none, with no label or date."""
    if not table.columns:
        return np.flatnonzero(table.frame[table.with_role("category", "date")].isna().all(axis=1))
    empty = np.flatnonzero(np.isnan(table.matrix[:, 0]))
    empty = empty[np.isnan(table.matrix[empty]).all(axis=1)]
    bounded = [table.parsed[name].censored.positions for name in table.columns]
    return np.setdiff1d(empty, np.concatenate(bounded))


def _make_gaps(table: Table, matrix: Floats, findings: Sequence[Finding]) -> None:
    for finding in findings:
        for cells in finding.cells if finding.flags and finding.score > 1 else ():
            if cells.column in table.columns:
                matrix[cells.positions, table.columns.index(cells.column)] = np.nan


def _has_new_gap(table: Table, matrix: Floats, finding: Finding) -> bool:
    columns = [table.columns.index(name) for name in finding.columns if name in table.columns]
    cells = np.ix_(finding.positions, columns)
    return bool((np.isnan(matrix[cells]) & ~np.isnan(table.matrix[cells])).any(axis=1).all())


def _codes(table: Table, matrix: Floats, models: CellModels | None) -> dict[str, list[Code]]:
    """Return the codes of each column. One that an earlier table showed needs no second proof."""
    codes = {}
    for name, values in zip(table.columns, matrix.T, strict=True):
        if table.roles[name] == "measurement" and table.parsed[name].kind == "number":
            known = models.codes.get(name, ()) if models else ()
            codes[name] = list({c.value: c for c in (*find_codes(values), *known)}.values())
    return codes


def _cells_of(suspects: np.ndarray) -> tuple[Ints, Ints]:
    swaps = suspects[suspects["kind"] == SWAP]
    return np.append(suspects["row"], swaps["row"]), np.append(suspects["column"], swaps["partner"])


@contextmanager
def _gaps_at(matrix: Floats, suspects: np.ndarray) -> Iterator[None]:
    """Blank some cells for a while, which spares a copy of a long table."""
    cells = _cells_of(suspects)
    values, matrix[cells] = matrix[cells], np.nan
    yield
    matrix[cells] = values


def _without_wrong_labels(
    blamed: Blame, contradictions: list[Contradiction], rows: Rows, model: TableModel, own: bool
) -> Blame:
    """Weigh again, with the label as a gap, the rows whose numbers a wrong label made look odd."""
    wrong = sorted(
        one for one in contradictions if one.log_odds > -2 and blamed.log_odds[one.row] > -2
    )
    if not wrong:
        return blamed
    positions = np.array([one.row for one in wrong])
    some = rows.take(positions)
    for place, one in enumerate(wrong):
        some.levels[one.category][place] = UNKNOWN
    again = model.blame(some, positions if own else None)
    again.suspects["row"] = positions[again.suspects["row"]]
    log_odds = blamed.log_odds.copy()
    # The row is no less wrong for that, so its label inherits the evidence.
    for place, one in enumerate(wrong):
        if again.log_odds[place] < 0:
            contradictions[contradictions.index(one)] = one._replace(
                log_odds=max(one.log_odds, log_odds[one.row])
            )
    log_odds[positions] = again.log_odds
    suspects = np.append(
        blamed.suspects[~np.isin(blamed.suspects["row"], positions)], again.suspects
    )
    return Blame(log_odds, suspects[np.argsort(suspects["row"], kind="stable")])


def _in_batches(suspects: np.ndarray, matrix: Floats, model: TableModel) -> Mask:
    """Return the suspects that many rows share, which the row method may find to be a group."""
    shared = np.zeros(len(suspects), dtype=bool)
    if model.wild_share > ERROR_SHARE:
        return shared
    values = matrix[suspects["row"], suspects["column"]]
    departures = np.clip(values, -1e300, 1e300) - suspects["expected"].mean(axis=1)
    sides = np.where(suspects["log_odds"] > 0, 2 * suspects["column"] + (departures > 0), -1)
    for side in np.flatnonzero(np.bincount(sides + 1)[1:] >= _BATCH_ROWS):
        members = np.flatnonzero(sides == side)
        sizes = np.abs(departures[members])
        alike = np.abs(np.log((sizes + 1e-300) / (np.median(sizes) + 1e-300))) < np.log(1.5)
        shared[members] = alike & (alike.sum() >= _BATCH_ROWS)
    return shared
