"""The model of a whole table's numbers, in blocks of columns and of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ..._numeric.arrays import Floats, Ints
from ..._numeric.progress import checkpoint
from ..._numeric.threads import for_each_block
from ..rows import Rows, places_in, quantiles
from .blame import SUSPECT, Blame, blame
from .model import NO_EVIDENCE, NumberModel

FEWEST_CELLS = 20
# The work of a fit grows with the square of the columns that it takes together.
_BLOCK_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class TableModel:
    """A model for each block of related columns. A nearly empty or constant column is in none."""

    blocks: list[tuple[Ints, NumberModel]]
    fitted: Ints
    for_levels: Ints

    @classmethod
    def fit(cls, rows: Rows, fitted: Ints, for_levels: Ints) -> Self:
        """Fit regressions to the rows at `fitted`, and baselines to those at `for_levels`."""
        sample, wider = rows.take(fitted), rows.take(for_levels)
        X = sample.numbers
        usable = np.count_nonzero(~np.isnan(X), axis=1) >= FEWEST_CELLS
        usable &= np.less(*quantiles(X, (0, 1)).T)
        blocks, groups = [], _related(X, np.flatnonzero(usable))
        for number, columns in enumerate(groups):
            checkpoint("Learning the columns", number / len(groups))
            parts = sample.of_columns(columns), wider.of_columns(columns)
            blocks.append((columns, NumberModel.fit(*parts, len(columns) / usable.sum())))
        return cls(blocks, fitted, for_levels)

    @property
    def wild_share(self) -> float:
        """The share of cells that are far out, in all but a few columns."""
        return min((model.wild_share for _, model in self.blocks), default=0.0)

    @property
    def is_plain(self) -> bool:
        """Whether no column is heavily tied, and no category says much about any."""
        return not any(m.context.baselines or m.wrong.habits.has_ties for _, m in self.blocks)

    def blame(self, rows: Rows, positions: Ints | None) -> Blame:
        """Weigh rows, which stand at `positions` of the fitted table or are new."""
        log_odds, found = np.full(len(rows), NO_EVIDENCE), [np.empty(0, dtype=SUSPECT)]

        def blame_part(part: slice) -> None:
            some = rows.take(part)
            at = np.full(len(some), -1) if positions is None else positions[part]
            places, own = places_in(self.fitted, at), places_in(self.for_levels, at) >= 0
            for columns, model in self.blocks:
                batch = model.batch(some.of_columns(columns), places, own)
                odds, suspects = blame(model, batch)
                log_odds[part] = np.logaddexp(log_odds[part], odds)
                suspects["row"] += part.start
                for field in ("column", "partner"):
                    suspects[field] = np.append(columns, -1)[suspects[field]]
                found.append(suspects)

        n_features = max(
            (len(model.right.predictor.bounds[0]) for _, model in self.blocks), default=1
        )
        for_each_block(blame_part, len(rows), max(n_features // 4, 16), stage="Checking cells")
        suspects = np.concatenate(found)
        return Blame(log_odds, suspects[np.lexsort((-suspects["log_odds"], suspects["row"]))])


def _related(X: Floats, columns: Ints) -> list[Ints]:
    """Split columns into blocks, keeping those that correlate together."""
    if len(columns) <= _BLOCK_COLUMNS:
        return [columns] if len(columns) else []
    low, middle, high = quantiles(X[columns], (0.02, 0.5, 0.98)).T[..., None]
    z = np.nan_to_num(
        (np.clip(X[columns], low, high) - middle) / np.where(high > low, high - low, 1)
    )
    z -= z.mean(axis=1, keepdims=True)
    z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-12
    distances = squareform(np.maximum(1 - np.abs(z @ z.T), 0), checks=False)
    order = columns[hierarchy.leaves_list(hierarchy.linkage(distances, "average"))]
    return [np.sort(block) for block in np.array_split(order, -(-len(order) // _BLOCK_COLUMNS))]
