"""The findings on single rows. A list shows few of them, so each is made when it is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._numeric.arrays import Floats, Ints
from ..findings import Finding, OddCells
from ..findings.values import OddValues, PlainValues
from ..tables import Table
from .accounts import Account, accounts
from .yardstick import Yardstick


@dataclass(frozen=True, eq=False)
class LoneRows:
    """The flagged rows that no listed finding accounts for, by rising position."""

    table: Table
    positions: Ints
    scores: Floats
    yardstick: Yardstick

    def findings(self, chosen: Ints) -> Sequence[Finding]:
        """Return the findings on the rows at these places in `positions`."""
        positions = self.positions[chosen]
        found = accounts(self.yardstick.peers, self.table.matrix[positions])
        return list(map(self._odd_row, positions.tolist(), self.scores[chosen].tolist(), found))

    def _odd_row(self, position: int, score: float, account: Account) -> Finding:
        table, names, comparer = self.table, self.table.columns, self.yardstick.comparer
        contrasts = [
            comparer.contrast(
                table, position, names[column], names[partner] if partner >= 0 else None, expected
            )
            for column, partner, expected in zip(
                account.culprits, account.partners, account.expected, strict=False
            )
        ]
        odd = [contrast for contrast in contrasts if contrast.among]
        if not odd:
            contrasts = [comparer.contrast(table, position, names[j]) for j in account.extremes]
            odd = [contrast for contrast in contrasts if contrast.among]
        evidence = OddValues(tuple(odd), account.n_far) if odd else PlainValues(tuple(contrasts))
        cells = tuple(OddCells(c.column, [position], c.low, c.high) for c in odd)
        columns = tuple(contrast.column for contrast in evidence.contrasts)
        return Finding("row", columns, [position], score, evidence, cells)
