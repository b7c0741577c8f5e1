"""Evidence that needs no statistics: a word among numbers, or a value past a declared limit."""

from dataclasses import dataclass

from ..messages.wording import count, listing
from ..tables import Table
from ..tables.columns import cell_text


def in_rows(n_rows: int) -> str:
    """Return " in 12 rows", or nothing for a single row."""
    return f" in {count(n_rows, 'row')}" if n_rows > 1 else ""


@dataclass(frozen=True)
class Word:
    """`n_rows` cells hold one of `n_words` texts, such as `texts`, and not what is `expected`."""

    column: str
    texts: tuple[str, ...]
    n_words: int
    n_rows: int
    expected: str
    meant: float | None = None

    def words(self, table: Table) -> str:
        quoted = listing([f'"{text}"' for text in self.texts], self.n_words)
        if self.n_words > 1:
            return f"{self.column} is not {self.expected}{in_rows(self.n_rows)}: {quoted}"
        stated = f"{self.column} is {quoted}{in_rows(self.n_rows)}, not {self.expected}"
        return stated if self.meant is None else f"{stated}. It looks like {cell_text(self.meant)}"


@dataclass(frozen=True)
class Infinite:
    """`n_rows` cells are infinite, as a division by zero leaves them."""

    column: str
    n_rows: int

    def words(self, table: Table) -> str:
        return f"{self.column} is infinite{in_rows(self.n_rows)}"


@dataclass(frozen=True)
class OutOfRange:
    """`n_rows` cells, from `least` to `most`, are outside the range from `low` to `high`.

    All four are written out, and None is an open end.
    """

    column: str
    least: str
    most: str
    n_rows: int
    low: str | None
    high: str | None

    def words(self, table: Table) -> str:
        found = self.least if self.least == self.most else f"{self.least} to {self.most}"
        limit = f"outside its declared range of {self.low} to {self.high}"
        if self.low is None:
            limit = f"above its declared maximum of {self.high}"
        elif self.high is None:
            limit = f"below its declared minimum of {self.low}"
        return f"{self.column} is {found}{in_rows(self.n_rows)}, {limit}"
