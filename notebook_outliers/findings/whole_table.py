"""Evidence about whole columns, and about rows that repeat."""

from dataclasses import dataclass
from typing import Literal

from ..messages.wording import count, listing
from ..tables import Table


@dataclass(frozen=True)
class Duplicates:
    """`n_rows` rows repeat an earlier one. `examples` has the places of some, each with it."""

    n_rows: int
    examples: tuple[tuple[int, int], ...]
    apart_from: tuple[str, ...] = ()
    place: Literal["position", "line"] = "position"

    def words(self, table: Table) -> str:
        # Copies share their name, so only their place tells them apart.
        pairs = [f"{self.place} {copy} repeats {first}" for copy, first in self.examples]
        verb = "repeat" if self.n_rows > 1 else "repeats"
        but = f" but {listing(self.apart_from)}" if self.apart_from else ""
        return (
            f"{count(self.n_rows, 'row')} {verb} an earlier row in every column{but}, which chance "
            f"cannot explain: {listing(pairs, self.n_rows)}"
        )


@dataclass(frozen=True)
class ColumnChange:
    """A column that only one of the table and its reference has, or has filled."""

    column: str
    change: Literal["missing", "empty", "extra"]

    def words(self, table: Table) -> str:
        return {
            "missing": f"{self.column} is in the reference, but not in this table",
            "empty": f"{self.column} is empty, though the reference has values in it",
            "extra": f"{self.column} is not in the reference, so it was not checked",
        }[self.change]


@dataclass(frozen=True)
class Shift:
    """A column whose quartiles differ from those of the reference.

    `conversion` says what would undo that. Rows that hold `apart_from` were left out of both.
    """

    column: str
    quartiles: tuple[float, float]
    usual: tuple[float, float]
    conversion: str = ""
    apart_from: float | None = None

    def words(self, table: Table) -> str:
        now, usual = (
            " to ".join(dict.fromkeys(table.write(self.column, end) for end in ends))
            for ends in (self.quartiles, self.usual)
        )
        values = "values"
        if self.apart_from is not None:
            values += f" other than {table.write(self.column, self.apart_from)}"
        change = "seems to have changed unit" if self.conversion else "has shifted"
        stated = (
            f"{self.column} {change}: the middle half of its {values} is {now}, against {usual} "
            "in the reference"
        )
        return f"{stated}. It would fit if {self.conversion}" if self.conversion else stated
