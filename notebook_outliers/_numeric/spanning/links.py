"""Links between rows, and their lengths."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, row_blocks


class Links(NamedTuple):
    """Link i joins row `tails[i]` to row `heads[i]`."""

    tails: Ints
    heads: Ints
    lengths: Floats

    def take(self, which: Ints | Mask | slice) -> "Links":
        """Return some of the links."""
        return Links(self.tails[which], self.heads[which], self.lengths[which])


def joined(*parts: Links) -> Links:
    """Return the links of all the parts."""
    return Links(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def lengths_between(columns: Floats, tails: Ints, heads: Ints) -> Floats:
    """Return the distances between pairs of rows of a table stored as `columns`, shape (p, n)."""
    # Differences summed column by column lose nothing to a large offset, and give SciPy's `pdist`
    # to the last bit, so a threshold that equals a distance falls on the same side in both.
    total = np.zeros(np.broadcast_shapes(tails.shape, heads.shape))
    for column in columns:
        total += np.square(column[tails] - column[heads])
    return np.sqrt(total, out=total)


def links_to(columns: Floats, rows: Ints, neighbours: Ints) -> Links:
    """Link each of `rows` to every one of its `neighbours`, shape (len(rows), k)."""
    lengths = np.empty(neighbours.shape)
    for block in row_blocks(*neighbours.shape):
        lengths[block] = lengths_between(columns, rows[block, None], neighbours[block])
    # These lists are most of a fit's memory, and 32 bits are enough to number the rows.
    tails = np.repeat(rows.astype(np.int32), neighbours.shape[1])
    return Links(tails, neighbours.ravel().astype(np.int32, copy=False), lengths.ravel())
