"""Each separate group as one finding, unless a label explains it."""

import numpy as np

from .._numeric.arrays import Ints, Mask
from ..findings import Finding
from ..findings.groups import GroupRange, SeparateGroup
from ..tables import Table
from .peers import thinned

_SAMPLE_ROWS = 1000


def group_finding(
    table: Table, number: int, members: Ints, ordinary: Mask, score: float, flags: bool
) -> Finding:
    """Describe a group by the columns in which the fewest ordinary rows come near it."""
    others = ordinary.copy()
    others[members] = False
    own = table.matrix[thinned(members, _SAMPLE_ROWS)]
    rest = table.matrix[thinned(np.flatnonzero(others), _SAMPLE_ROWS)]
    ranges: list[GroupRange] = []
    if len(rest):
        low, high = np.fmin.reduce(own), np.fmax.reduce(own)
        rest_low, rest_high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        with np.errstate(all="ignore"):
            gaps = np.maximum(low - rest_high, rest_low - high) / (rest_high - rest_low + 1e-300)
        outside = ((rest < low) | (rest > high)).mean(axis=0)
        apart = np.where(np.isnan(gaps), -1, outside + np.fmax(gaps, 0))
        for j in np.argsort(-apart, kind="stable")[:2].tolist():
            if apart[j] >= (1 if ranges else 0):
                both = table.matrix[members, j], table.matrix[others, j]
                ends = [float(end.reduce(values)) for values in both for end in (np.fmin, np.fmax)]
                ranges.append(GroupRange(table.columns[j], *ends))
    evidence = SeparateGroup(number, len(members), flags, tuple(ranges))
    columns = tuple(one.column for one in ranges)
    return Finding("group", columns, members, score, evidence, flags=flags)
