"""Evidence that part of a column is in another unit."""

from dataclasses import dataclass

from ..tables import Table


@dataclass(frozen=True)
class OtherUnit:
    """`size` values from `low` to `high`, which times `factor` would lie among the others."""

    column: str
    size: int
    low: float
    high: float
    others_low: float
    others_high: float
    factor: float
    certain: bool
    has_exceptions: bool

    def words(self, table: Table) -> str:
        ends = (self.low, self.high, self.others_low, self.others_high)
        low, high, others_low, others_high = (f"{end:,.12g}" for end in ends)
        mending = f"Multiplied by {self.factor:,.0f}"
        if self.factor < 1:
            mending = f"Divided by {1 / self.factor:,.0f}"
        verdict = "They look like another unit" if self.certain else "Are they in another unit?"
        return (
            f"{self.column} is {low} to {high} in {self.size:,} rows; {_others(self)} have "
            f"{others_low} to {others_high}. {mending} they would fit. {verdict}"
        )


@dataclass(frozen=True)
class FarValues:
    """`size` values beyond an empty gap, in a span below the others, one above them, or both."""

    column: str
    size: int
    spans: tuple[tuple[float, float], ...]
    others_low: float
    others_high: float
    certain: bool
    has_exceptions: bool

    def words(self, table: Table) -> str:
        *own, others = (
            " to ".join(dict.fromkeys(table.write(self.column, end) for end in span))
            for span in (*self.spans, (self.others_low, self.others_high))
        )
        if self.size == 1:
            return f"{self.column} is {own[0]}; {_others(self)} have {others}"
        verdict = "They look like other units, or moved decimal points"
        verdict = verdict if self.certain else "Are they mistyped, or a kind of their own?"
        return (
            f"{self.column} is {' or '.join(own)} in {self.size:,} rows; {_others(self)} have "
            f"{others}. {verdict}"
        )


def _others(evidence: OtherUnit | FarValues) -> str:
    """A zero, a code or another error may lie outside the range that is quoted."""
    return "most other rows" if evidence.has_exceptions else "other rows"
