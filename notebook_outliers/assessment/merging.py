"""One finding for each cause, from the findings on the parts of a table."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from ..findings import Finding
from ..findings.codes import RepeatedCode
from ..findings.groups import GroupRange, SeparateGroup


def moved(finding: Finding, offset: int) -> Finding:
    """Return a finding on a part that starts at `offset`, by position in the whole table."""
    cells = tuple(replace(one, positions=one.positions + offset) for one in finding.cells)
    return replace(finding, positions=finding.positions + offset, cells=cells)


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """Join the findings on one code, and those on one group. Return all, oddest first."""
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
    groups = [part.evidence for part in parts if isinstance(part.evidence, SeparateGroup)]
    ranges: list[GroupRange] = []
    for first in groups[0].ranges:
        same = [one for group in groups for one in group.ranges if one.column == first.column]
        if len(same) == len(groups):
            low, high = min(one.low for one in same), max(one.high for one in same)
            ranges.append(replace(first, low=low, high=high))
    return replace(whole, evidence=replace(groups[0], size=len(positions), ranges=tuple(ranges)))
