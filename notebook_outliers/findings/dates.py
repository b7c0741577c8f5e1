"""Evidence against a date. Dates are quoted as the table writes them."""

from dataclasses import dataclass

from ..tables import Table
from .words import in_rows


def _with_repair(stated: str, meant: str | None) -> str:
    return stated if meant is None else f"{stated}. {meant} would fit"


@dataclass(frozen=True)
class NoDate:
    """`n_rows` cells hold `text`, which is `fault`, as "not a date" or "not in the calendar"."""

    column: str
    text: str
    n_rows: int
    fault: str
    meant: str | None = None

    def words(self, table: Table) -> str:
        stated = f'{self.column} is "{self.text}"{in_rows(self.n_rows)}, {self.fault}'
        return _with_repair(stated, self.meant)


@dataclass(frozen=True)
class FarDate:
    """`n_rows` cells hold `text`, far from the `n_others` that run from `first` to `last`."""

    column: str
    text: str
    n_rows: int
    first: str
    last: str
    n_others: int
    meant: str | None = None

    def words(self, table: Table) -> str:
        span = self.first if self.first == self.last else f"{self.first} to {self.last}"
        others = f"{self.n_others:,} other rows have {span}"
        return _with_repair(
            f"{self.column} is {self.text}{in_rows(self.n_rows)}; {others}", self.meant
        )


@dataclass(frozen=True)
class OutOfOrder:
    """A date that interrupts a sorted column, between the dates `above` and `below` it."""

    column: str
    text: str
    above: str
    below: str
    meant: str | None = None

    def words(self, table: Table) -> str:
        around = f"the row above has {self.above} and the row below {self.below}"
        return _with_repair(f"{self.column} is {self.text}, out of order; {around}", self.meant)


@dataclass(frozen=True)
class DatesApart:
    """A date on the wrong side of another in its row, or far from it.

    Of the `n_rows` that have both, `n_alike` have it on that side, or as far.
    """

    column: str
    text: str
    other: str
    other_text: str
    is_before: bool
    is_reversed: bool
    n_alike: int
    n_rows: int
    meant: str | None = None

    def words(self, table: Table) -> str:
        side = f"{'' if self.is_reversed else 'long '}{'before' if self.is_before else 'after'}"
        stated = f"{self.column} is {self.text}, {side} its {self.other} of {self.other_text}"
        counted = f"that is so in only {self.n_alike:,} of {self.n_rows:,} rows"
        return _with_repair(f"{stated}; {counted}", self.meant)
