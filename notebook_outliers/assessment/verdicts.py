"""Where cell evidence and row evidence meet: one score for each row, and the findings behind it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._numeric.arrays import Floats, Ints, Mask
from ..cells.inspection import Inspection
from ..cells.numbers.blame import SUSPECT
from ..cells.numbers.knobs import K
from ..detectors import adapters
from ..detectors.base import Detector
from ..detectors.result import DetectorResult
from ..findings import Finding, log_odds_of, score_of
from ..tables import Table
from .groups import Group, separate_groups

_USUAL_ALPHA = 0.05
# These are faults whatever the Strictness: the user or the cell itself says so.
_CERTAIN_KINDS = ("range", "word")


class Verdicts(NamedTuple):
    """Every row's verdict, and what is to become a finding."""

    scores: Floats
    is_outlier: Mask
    listed: list[Finding]
    groups: list[Group]
    lone: Ints  # the flagged rows that need a finding of their own
    lone_scores: Floats
    suspects: np.ndarray
    labels: list[tuple[Any, float]]  # each contradiction, with its score
    notes: list[str]


def own_verdicts(table: Table, result: DetectorResult, declared: Sequence[Finding]) -> Verdicts:
    """Keep the detector's verdicts and scores, and flag beside them what a range rules out."""
    groups, _ = separate_groups(table, result, with_classes=False)
    lone = result.is_outlier.copy()
    for group in groups:
        lone[group.positions] &= not group.flags
    scores, is_outlier = result.scores, result.is_outlier
    if declared:
        scores, is_outlier = scores.copy(), is_outlier.copy()
        # The detector's scale is its own, so these rows take its highest score.
        top = np.fmax.reduce(scores, initial=max(finding.score for finding in declared))
        for finding in declared:
            scores[finding.positions], is_outlier[finding.positions] = top, True
            lone[finding.positions] = False
        declared = [replace(finding, score=top) for finding in declared]
    positions = np.flatnonzero(lone)
    none = np.empty(0, dtype=SUSPECT)
    return Verdicts(
        scores, is_outlier, list(declared), groups, positions, scores[positions], none, [], []
    )


def joint_verdicts(
    table: Table, recipe: Any, result: DetectorResult, inspection: Inspection
) -> Verdicts:
    """Weigh each row's cells and the row as a whole on one scale."""
    detector = adapters.final_step(recipe)
    groups, notes = separate_groups(table, result, with_classes=True)
    groups = groups if K.rw == 1 else []
    strictness = (
        float(np.log(getattr(detector, "alpha", _USUAL_ALPHA) / _USUAL_ALPHA))
        if isinstance(detector, Detector)
        else 0.0
    )
    whole = _row_log_odds(detector, result, inspection.log_odds)
    cells, suspects = inspection.log_odds + strictness, inspection.suspects
    # The cells that the rows of a group share are the group's finding, and not one each.
    in_group = np.zeros(len(table), dtype=bool)
    for group in groups:
        in_group[group.positions] = True
    shared = in_group & (cells > 0)
    shared[
        suspects["row"][np.isnan(inspection.rows.numbers[suspects["column"], suspects["row"]])]
    ] = False
    cells[shared] = whole[shared]
    suspects = suspects[~shared[suspects["row"]]]

    evidence = (
        np.fmax(cells, whole)
        if not K.rowsum
        else np.fmax(np.where(whole > 0, np.fmax(cells, whole), cells), cells)
    )
    listed = [_under(strictness, finding) for finding in inspection.findings]
    labels = [(one, one.log_odds + strictness) for one in inspection.contradictions]
    by_findings = np.full(len(table), -np.inf)
    for finding in listed:
        if finding.flags:
            rows = finding.positions
            by_findings[rows] = np.maximum(by_findings[rows], log_odds_of(finding.score))
    for one, log_odds in labels:
        by_findings[one.row] = max(by_findings[one.row], log_odds)
    cut = _cut(detector, np.maximum(evidence, by_findings), groups)

    # A row that a listed finding accounts for needs no second one for being odd as a whole.
    by_cells = (cells > cut) & np.isin(np.arange(len(table)), suspects["row"])
    lone = np.flatnonzero(by_cells | ((evidence > cut) & (by_findings <= cut)))
    leading = np.diff(suspects["row"], prepend=-1) > 0
    # Where the row method flags a row, a doubtful cell is still the best account of it.
    suspects = suspects[
        (suspects["log_odds"] + strictness > cut) | (leading & (cells[suspects["row"]] > cut - 2))
    ]
    listed = [f for f in (_under(-cut, f) for f in listed) if not f.flags or f.score > 1]
    scores = score_of(np.maximum(evidence, by_findings) - cut)
    lone_scores = score_of(evidence[lone] - cut)
    labels = [(one, float(score_of(odds - cut))) for one, odds in labels if odds > cut]
    listed, groups = _below_lone_rows(
        scores, listed, groups, [*lone_scores, *(s for _, s in labels)], lone
    )
    scores[~_has_cells(table) & (scores <= 1)] = np.nan
    return Verdicts(scores, scores > 1, listed, groups, lone, lone_scores, suspects, labels, notes)


def _row_log_odds(detector: Any, result: DetectorResult, cells: Floats) -> Floats:
    """Return the log odds that each row is wrong as a whole, against its own group."""
    scores = result.groups.own_scores if result.groups else result.scores
    if not isinstance(detector, Detector) and not np.isnan(scores).all():
        # Another library's scores have no scale, so its cut is put at 1 and its median at 0.4.
        middle = np.nanmedian(scores)
        cut = np.fmax.reduce(scores[~result.is_outlier], initial=np.nanmin(scores) - 1e-9)
        scores = np.maximum(1 + 0.6 * (scores - cut) / (max(cut - middle, 0) or 1.0), 0.01)
    scores = scores * K.rw
    log_odds = np.where(np.isnan(scores), -np.inf, log_odds_of(np.nan_to_num(scores, nan=1.0)))
    return log_odds


def _under(shift: float, finding: Finding) -> Finding:
    if not shift or not finding.flags or finding.kind in _CERTAIN_KINDS:
        return finding
    return replace(finding, score=float(score_of(log_odds_of(finding.score) + shift)))


def _cut(detector: Any, log_odds: Floats, groups: Sequence[Group]) -> float:
    """Return the log odds above which a row is flagged: 0, unless a share of rows is asked for."""
    if not isinstance(detector, Detector) or detector.contamination == "auto":
        return 0.0
    log_odds = log_odds.copy()
    for group in groups:
        log_odds[group.positions] += 1e6 * group.flags
    finite = log_odds[np.isfinite(log_odds)]
    cut = float(np.quantile(finite, 1 - float(detector.contamination))) if len(finite) else 0.0
    return min(cut, float(finite[finite < 1e5].max(initial=0.0)))


def _below_lone_rows(
    scores: Floats, listed: list[Finding], groups: list[Group], lone_scores: list[float], lone: Ints
) -> tuple[list[Finding], list[Group]]:
    """Score the rows of a group, or of any large finding, between 1 and the least lone flag."""
    small = [finding for finding in listed if finding.flags and not finding.is_bulk]
    least = min([*lone_scores, *(finding.score for finding in small)], default=np.inf)
    apart = np.zeros(len(scores), dtype=bool)
    apart[np.concatenate([lone, *(finding.positions for finding in small)])] = True

    def lowered(score: float) -> float:
        return (
            score
            if score < least
            else max(1 + (least - 1) * (1 - 1 / (score + 1)), np.nextafter(1, 2))
        )

    listed = [replace(f, score=lowered(f.score)) if f.flags and f.is_bulk else f for f in listed]
    groups = [
        group._replace(score=lowered(group.score)) if group.flags else group for group in groups
    ]
    for many in (*(f for f in listed if f.is_bulk), *groups):
        if many.flags:
            scores[many.positions[~apart[many.positions]]] = many.score
    return listed, groups


def _has_cells(table: Table) -> Mask:
    """Return the rows with a measurement, or in a table that has none, with a label or a date."""
    if table.columns:
        present = ~np.isnan(table.matrix).all(axis=1)
        for name in table.columns:
            present[table.parsed[name].censored.positions] = True
        return present
    return table.frame[table.with_role("category", "date")].notna().any(axis=1).to_numpy()
