"""Which flagged rows get a mark of their own, so that a lone outlier is never lost in a group."""

from typing import NamedTuple, Self

import numpy as np

from .._numeric.arrays import Ints, Mask
from ..assessment import Assessment
from ..tables import Table

# Up to this many, the rows of a group are marked like any other outlier.
MAX_MARKED_IN_BULK = 50


class Emphasis(NamedTuple):
    """`marked` rows are drawn large, the oddest first. The `lone` and `bulk` rest are dots."""

    marked: Ints
    lone: Ints
    bulk: Ints

    @classmethod
    def of(cls, report: Assessment, flagged: Ints, room: int) -> Self:
        """Mark at most `room` of the `flagged` rows."""
        in_bulk = report.in_bulk[flagged]
        if len(flagged) <= min(MAX_MARKED_IN_BULK, room):
            order = np.lexsort((-report.scores[flagged], in_bulk))
            return cls(flagged[order], flagged[:0], flagged[:0])
        lone = flagged[~in_bulk]
        if len(lone) > room:
            lone = lone[np.argpartition(-report.scores[lone], room)]
        marked = lone[:room][np.argsort(-report.scores[lone[:room]], kind="stable")]
        return cls(marked, lone[room:], flagged[in_bulk])


def has_gaps(table: Table, rows: Ints | slice = slice(None)) -> Mask:
    """Return which rows lack a measurement. They are drawn hollow."""
    return np.logical_or.reduce(np.isnan(table.matrix[rows]), axis=1)
