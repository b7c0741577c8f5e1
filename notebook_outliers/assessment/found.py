"""All findings of an assessment in one order, and as tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np
import pandas as pd

from .._numeric.arrays import Ints
from ..findings import GAP, Finding
from ..tables import Table
from .lone_rows import LoneRows

# A list is read a page at a time, and a page of rows costs little more than one.
_PAGE = 64


class Found(Sequence[Finding]):
    """The findings, oddest first, with those that flag ahead of those that only inform."""

    def __init__(self, listed: Sequence[Finding], lone: LoneRows) -> None:
        self.lone, self._n_listed = lone, len(listed)
        self.listed, self.lone_positions = tuple(listed), lone.positions
        scores = np.append([finding.score for finding in listed], lone.scores)
        informs = np.append([not f.flags for f in listed], np.zeros(len(lone.scores)))
        self._order = np.lexsort((-scores, informs))
        self._made: dict[int, Finding] = dict(enumerate(listed))

    def __len__(self) -> int:
        return len(self._order)

    @overload
    def __getitem__(self, place: int) -> Finding: ...
    @overload
    def __getitem__(self, place: slice) -> list[Finding]: ...
    def __getitem__(self, place: int | slice) -> Finding | list[Finding]:
        if isinstance(place, slice):
            return self._take(self._order[place])
        if int(self._order[place]) not in self._made:
            self._take(self._order[place:][:_PAGE])
        return self._made[int(self._order[place])]

    def __iter__(self) -> Iterator[Finding]:
        for start in range(0, len(self), _PAGE**2):
            yield from self[start : start + _PAGE**2]

    def place_of(self, finding: Finding) -> int:
        """Return where one of the findings stands in the order, without making the others."""
        if not len(finding.positions):
            return int(np.argmax(self._order == self.listed.index(finding)))
        (rows, places), row = self.places_by_row, finding.positions[0]
        rivals = places[slice(*rows.searchsorted([row, row + 1]))]
        return int(rivals[self._take(self._order[rivals]).index(finding)])

    @cached_property
    def repairable(self) -> dict[str, Ints]:
        """The places of the findings that may suggest a repair, by kind. None has to be made."""
        numbers = defaultdict(list)
        for number, finding in enumerate(self.listed):
            if any(cells.suggestion is not None for cells in finding.cells):
                numbers[finding.kind].append(number)
        for kind, chosen in self.lone.repairable().items():
            numbers[kind] += (chosen + self._n_listed).tolist()
        places = np.argsort(self._order)
        return {kind: np.sort(places[some]) for kind, some in numbers.items() if some}

    def of_rows(self, positions: Ints) -> list[list[Finding]]:
        """Return the findings that name each row, in their order."""
        rows, places = self.places_by_row
        starts, stops = (np.searchsorted(rows, positions, side) for side in ("left", "right"))
        spans = [places[a:b].tolist() for a, b in zip(starts.tolist(), stops.tolist(), strict=True)]
        wanted = sorted({place for span in spans for place in span})
        made = dict(zip(wanted, self._take(self._order[wanted]), strict=True))
        return [[made[place] for place in span] for span in spans]

    @cached_property
    def places_by_row(self) -> tuple[Ints, Ints]:
        """The rising positions of the rows that findings name, and the place of each finding."""
        rows = np.concatenate([*(f.positions for f in self.listed), self.lone.positions])
        sizes = [len(finding.positions) for finding in self.listed]
        sizes += [1] * len(self.lone.positions)
        places = np.repeat(np.argsort(self._order), sizes)
        order = np.lexsort((places, rows))
        return rows[order], places[order]

    def _take(self, numbers: Ints) -> list[Finding]:
        if new := [number for number in numbers.tolist() if number not in self._made]:
            made = self.lone.findings(np.array(new) - self._n_listed)
            for number, finding in zip(new, made, strict=True):
                self._made.setdefault(number, finding)
        return [self._made[number] for number in numbers.tolist()]


def findings_frame(found: Iterable[Finding], table: Table) -> pd.DataFrame:
    """Return a line for each finding."""
    lines = [
        (f.kind, list(f.columns), f.positions.tolist(), f.score, f.evidence.words(table))
        for f in found
    ]
    names = ["kind", "columns", "positions", "score", "reason"]
    return pd.DataFrame(lines, columns=names).astype({"score": float})


def cells_frame(found: Found, table: Table) -> pd.DataFrame:
    """Return a line for each odd cell, under the oddest finding that names it."""
    pairs = [(finding, cells) for finding in found for cells in finding.cells]
    sizes = [len(cells.positions) for _, cells in pairs]

    def each(values: list[Any], dtype: type) -> np.ndarray:
        return np.repeat(np.fromiter(values, dtype, len(values)), sizes)

    positions = np.concatenate([np.arange(0), *(cells.positions for _, cells in pairs)])
    columns = each([cells.column for _, cells in pairs], object)
    values = np.empty(len(positions), dtype=object)
    for name in set(columns):
        values[columns == name] = table.frame[name].iloc[positions[columns == name]].astype(object)
    repairs = [None if cells.suggestion is GAP else cells.suggestion for _, cells in pairs]
    frame = pd.DataFrame(
        {
            "position": positions,
            "column": columns,
            "value": pd.Series(values, dtype=object),
            "low": each([cells.low for _, cells in pairs], float),
            "high": each([cells.high for _, cells in pairs], float),
            "score": each([finding.score for finding, _ in pairs], float),
            "kind": each([finding.kind for finding, _ in pairs], object),
            "suggestion": pd.Series(each(repairs, object), dtype=object),
        }
    )
    return frame.drop_duplicates(["position", "column"], ignore_index=True)
