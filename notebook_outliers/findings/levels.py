"""Evidence against the level of a category."""

from dataclasses import dataclass

from ..messages.wording import count, listing
from ..tables import Table


@dataclass(frozen=True)
class Misspelling:
    """`n_rows` rows have `found`, which is nearly `meant`. `n_meant` rows have that."""

    column: str
    found: str
    n_rows: int
    meant: str
    n_meant: int
    in_reference: bool = False

    def words(self, table: Table) -> str:
        where = f" in {count(self.n_rows, 'row')}" if self.n_rows > 1 else ""
        others = count(self.n_meant, "reference row" if self.in_reference else "row")
        verb = "have" if self.n_meant > 1 else "has"
        # A space is easy to miss between quotation marks.
        hint = ", spaced differently" if self.found.split() == self.meant.split() else ""
        return f'{self.column} is "{self.found}"{where}; {others} {verb} "{self.meant}"{hint}'


@dataclass(frozen=True)
class NewLevels:
    """`n_rows` rows have one of `n_levels` levels that the reference lacks, such as `levels`."""

    column: str
    levels: tuple[str, ...]
    n_levels: int
    n_rows: int

    def words(self, table: Table) -> str:
        names = listing([f'"{level}"' for level in self.levels], self.n_levels)
        if self.n_levels > 1:
            rows = count(self.n_rows, "row")
            return f"{self.column} has levels that no reference row has, in {rows}: {names}"
        where = f" in {count(self.n_rows, 'row')}" if self.n_rows > 1 else ""
        return f"{self.column} is {names}{where}; no reference row has that"
