"""One finding for each cause, from the findings on the parts of a table."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ..findings import Finding
from ..findings.codes import RepeatedCode
from ..findings.dates import NoDate
from ..findings.groups import GroupRange, SeparateGroup
from ..findings.levels import Misspelling, NewLevels
from ..findings.whole_table import Duplicates
from ..findings.words import Infinite, OutOfRange, Word


def moved(finding: Finding, offset: int) -> Finding:
    """Return a finding on a part that starts at `offset`, by position in the whole table."""
    cells = tuple(replace(one, positions=one.positions + offset) for one in finding.cells)
    evidence = finding.evidence
    if isinstance(evidence, Duplicates):
        pairs = tuple((copy + offset, first + offset) for copy, first in evidence.examples)
        evidence = replace(evidence, examples=pairs)
    return replace(finding, positions=finding.positions + offset, cells=cells, evidence=evidence)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Join the findings on one code, word, level, limit or group. Return all, oddest first."""
    by_cause: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(_cause(finding), []).append(finding)
    joined = [parts[0] if len(parts) == 1 else _joined(parts) for parts in by_cause.values()]
    return sorted(joined, key=lambda one: (not one.flags, one.is_bulk, -one.score))


def _cause(finding: Finding) -> Hashable:
    match finding.evidence:
        case RepeatedCode(column, value):
            return column, value, finding.flags
        case SeparateGroup(number):
            return number
        case Duplicates():
            return Duplicates
        case Misspelling(column, found):
            return Misspelling, column, found, finding.flags
        case Word() | Infinite() | OutOfRange() | NewLevels() | NoDate():
            return replace(finding.evidence, n_rows=0), finding.flags
    return finding


def _joined(parts: list[Finding]) -> Finding:
    positions = np.concatenate([part.positions for part in parts])
    cells = tuple(one for part in parts for one in part.cells)
    whole = replace(parts[0], positions=positions, cells=cells, score=min(p.score for p in parts))
    codes = [part.evidence for part in parts if isinstance(part.evidence, RepeatedCode)]
    if codes:
        low, high = min(code.low for code in codes), max(code.high for code in codes)
        share = min(code.share for code in codes)
        code = replace(codes[0], size=len(positions), low=low, high=high, share=share)
        return replace(whole, evidence=code)
    if not isinstance(whole.evidence, SeparateGroup):
        counted: Any = whole.evidence
        return replace(whole, evidence=replace(counted, n_rows=len(positions)))
    groups = [part.evidence for part in parts if isinstance(part.evidence, SeparateGroup)]
    ranges: list[GroupRange] = []
    for first in groups[0].ranges:
        same = [one for group in groups for one in group.ranges if one.column == first.column]
        if len(same) == len(groups):
            low, high = min(one.low for one in same), max(one.high for one in same)
            ranges.append(replace(first, low=low, high=high))
    return replace(whole, evidence=replace(groups[0], size=len(positions), ranges=tuple(ranges)))
