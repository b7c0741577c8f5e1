"""Evidence that a label is not the one that the rest of its row calls for."""

from dataclasses import dataclass

from ..tables import Table
from .values import Contrast


@dataclass(frozen=True)
class LabelAgainstLabel:
    """`size` rows have `level`, where most of the other rows whose `witness` is `key` do not.

    Of those `n_rows`, `n_agreeing` have `expected`.
    """

    column: str
    level: str
    expected: str
    witness: str
    key: str
    n_rows: int
    n_agreeing: int
    in_reference: bool = False
    size: int = 1

    def words(self, table: Table) -> str:
        how_many = "all" if self.n_agreeing == self.n_rows else f"{self.n_agreeing:,} of the"
        rows = f"{self.n_rows:,} {'reference' if self.in_reference else 'other'} rows"
        held = f" in {self.size:,} rows" if self.size > 1 else ""
        return (
            f'{self.column} is "{self.level}"{held}, but {how_many} {rows} with '
            f'{self.witness} = {self.key} have "{self.expected}"'
        )


@dataclass(frozen=True)
class LabelAgainstNumbers:
    """The row's numbers are those of the level `expected`. `contrast` has the plainest, if any."""

    column: str
    level: str
    expected: str
    contrast: Contrast | None

    def words(self, table: Table) -> str:
        stated = f'{self.column} is "{self.level}", but its numbers fit "{self.expected}"'
        return f"{stated}. {self.contrast.words(table)}" if self.contrast else stated
