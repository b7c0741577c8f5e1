"""Evidence that a number stands for a gap."""

from dataclasses import dataclass

from ..messages.wording import count
from ..tables import Table


@dataclass(frozen=True)
class RepeatedCode:
    """A value that `size` rows hold, beyond 99% of the column's other values.

    Those run from `low` to `high`, if that is all of them, or else `share` of them do.
    """

    column: str
    value: float
    size: int
    low: float
    high: float
    share: float
    certain: bool

    def words(self, table: Table) -> str:
        value, low, high = (table.write(self.column, x) for x in (self.value, self.low, self.high))
        others = "other rows" if self.share == 1 else f"{self.share:.0%} of other rows"
        verdict = "It looks like a code for a missing value"
        if not self.certain:
            verdict = "Is it a real value, or a code for a missing one?"
        stated = f"{self.column} is {value} in {count(self.size, 'row')}"
        if not (self.value < self.low or self.value > self.high):
            return f"{stated}. {verdict}"
        return f"{stated}; {others} have {low} to {high}. {verdict}"
