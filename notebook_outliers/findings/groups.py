"""Evidence on a separate group of rows."""

from dataclasses import dataclass

from ..tables import Table


@dataclass(frozen=True)
class GroupRange:
    """The range of one column in a group, and in the unflagged rows outside it."""

    column: str
    low: float
    high: float
    others_low: float
    others_high: float


@dataclass(frozen=True)
class SeparateGroup:
    """A group, by its number in the detector's `groups_`, and the columns that set it apart."""

    number: int
    size: int
    outlying: bool
    ranges: tuple[GroupRange, ...]

    def words(self, table: Table) -> str:
        def span(column: str, low: float, high: float) -> str:
            first, last = table.write(column, low), table.write(column, high)
            return first if first == last else f"{first} to {last}"

        clauses = [
            f"Their {r.column} is {span(r.column, r.low, r.high)}; "
            f"ordinary rows have {span(r.column, r.others_low, r.others_high)}"
            for r in self.ranges
        ]
        group = "An outlying" if self.outlying else "A separate"
        return ". ".join([f"{group} group of {self.size:,} rows", *clauses])
