"""A row's profile: for each column a strip with the usual range, and a mark for the row's value."""

from typing import NamedTuple

import numpy as np

from ..assessment import Assessment
from ..tables import Table
from .cell_marks import CellMark, CellMarks, cell_texts, expected_range, suggested
from .palette import cluster_colour


class Strip(NamedTuple):
    """One column. `start`, `stop` and `place` are percentages of the strip's length."""

    column: str
    value: str
    usual: str
    start: float
    stop: float
    place: float | None
    blamed: bool


class Profile(NamedTuple):
    name: str
    n_peers: int
    colour: str
    strips: list[Strip]


def profile_of(report: Assessment, marks: CellMarks, position: int, most: int) -> Profile:
    """Return the strips of a row's `most` oddest columns, the blamed ones first."""
    table, explanation = report.table, report.explain(position)
    lines, odd = explanation.profile, marks.of_rows(np.array([position]))
    values, lows, highs, deviations = (
        lines[name].to_numpy(float) for name in ("value", "low", "high", "deviation")
    )
    blamed = lines["blamed"].to_numpy(bool)
    strips = [
        _label_strip(table, position, mark)
        for (_, column), mark in odd.items()
        if column not in lines.index
    ]
    for j in np.lexsort((-np.nan_to_num(np.abs(deviations)), ~blamed))[:most]:
        column, low, high = lines.index[j], lows[j], highs[j]
        # An odd cell is drawn against the range that its reason quotes.
        if (mark := odd.get((position, column))) and np.isfinite(mark.cells.high - mark.cells.low):
            low, high = mark.cells.low, mark.cells.high
        if np.isnan(low + high):
            continue
        usual = f"{table.write(column, low)} to {table.write(column, high)}"
        text = table.write(column, values[j])
        if mark and np.isfinite(values[j]):
            # Rounding to the column's digits may hide what is wrong with it.
            (text,) = cell_texts(table, column, np.array([position]))
        strips.append(Strip(column, text, usual, *_places(low, high, values[j]), bool(blamed[j])))
    colour = cluster_colour(explanation.cluster or 0)
    return Profile(explanation.name, explanation.n_peers, colour, strips[:most])


def _label_strip(table: Table, position: int, mark: CellMark) -> Strip:
    """Return the strip of an odd cell that is not measured, such as a date or a category."""
    cells = mark.cells
    (text,) = cell_texts(table, cells.column, np.array([position]))
    usual = expected_range(table, cells) or suggested(table, cells) or "other values"
    # Where there is no range, the mark only stands apart from the band.
    places = _places(0, 1, 1.5)
    if np.isfinite(cells.high - cells.low):
        places = _places(cells.low, cells.high, table.values(cells.column)[position])
    return Strip(cells.column, text or "missing", usual, *places, blamed=True)


def _places(low: float, high: float, value: float) -> tuple[float, float, float | None]:
    """The usual range takes the middle half of the strip, or less to make room for the value."""
    # In units of the largest, so that no difference overflows.
    points = np.array([low, high, value]) / (np.nanmax(np.abs([low, high, value])) or 1.0)
    margin = (points[1] - points[0]) / 2 or 0.5
    left, right = np.fmin(points[0] - margin, points[2]), np.fmax(points[1] + margin, points[2])
    start, stop, place = (100 * (points - left) / (right - left)).round(1).tolist()
    return start, stop, None if np.isnan(place) else place
