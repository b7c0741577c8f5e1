"""A label column that goes with the clusters, such as species, tells which rows a row is like.

A Gentoo with the flippers of a Chinstrap could as well be a Chinstrap with the mass of a Gentoo.
Its measurements cannot say which value to blame, but its label can.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .._numeric.arrays import Floats, Ints
from ..findings.peers import Peers
from ..tables import Table

_MAX_LEVELS = 30
_ROWS_PER_GROUP = 300
# The share of the errors in guessing a row's cluster that knowing its label must remove.
_TELLING = 0.7
# People mistype a measurement more often than a label, so the label counts double.
_WEIGHT = 2.0


class Kinship(NamedTuple):
    """`penalties[group, level]` is the cost of setting a row so labelled against that group."""

    column: str | None
    levels: pd.Index
    penalties: Floats

    @classmethod
    def of(cls, table: Table, groups: list[Peers]) -> "Kinship":
        best, found = _TELLING, cls(None, pd.Index([]), np.zeros((1, 1)))
        if len(groups) < 2:
            return found
        members = [peers.rows[:: len(peers.rows) // _ROWS_PER_GROUP + 1] for peers in groups]
        homes = np.repeat(np.arange(len(groups)), [len(rows) for rows in members])
        positions = table.rows[np.concatenate(members)]
        for name, column in table.parsed.items():
            if name in table.columns or column.kind in ("date", "duration"):
                continue
            codes, levels = pd.factorize(table.frame[name].iloc[positions].map(str, "ignore"))
            if not 2 <= len(levels) <= min(_MAX_LEVELS, len(positions) / 10):
                continue
            counts = np.zeros((len(groups), len(levels) + 1))
            np.add.at(counts, (homes, codes), 1)
            blind = len(positions) - counts.sum(axis=1).max()
            if (telling := 1 - (len(positions) - counts.max(axis=0).sum()) / blind) > best:
                shares = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
                penalties = -2 * _WEIGHT * np.log(shares)
                penalties[:, -1] = 0.0
                best, found = telling, cls(name, levels, penalties)
        return found

    def costs(self, table: Table, positions: Ints) -> Floats:
        """Return the cost by group and row. A missing or unknown label costs nothing."""
        if self.column is None:
            return self.penalties
        labels = table.frame[self.column].iloc[positions].map(str, "ignore")
        return self.penalties[:, self.levels.get_indexer(labels)]
