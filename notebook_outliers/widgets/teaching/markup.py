"""Pieces of HTML that the teaching widgets share."""

from collections.abc import Sequence

from markupsafe import Markup

from ..runtime import tag


def key(colour: str, words: str) -> Markup:
    """Return words behind a dot of the colour that stands for them."""
    return tag("span.nbo-key", tag("span.nbo-swatch", style=f"background:{colour}"), words)


def score_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Markup:
    """Return a table whose rows are a name and then numbers."""

    def line(cell: str, values: Sequence[object]) -> Markup:
        numbers = [tag(f"{cell}.nbo-number", value) for value in values[1:]]
        return tag("tr", tag(cell, values[0]), numbers)

    body = tag("tbody", [line("td", row) for row in rows])
    return tag("table.nbo-table", tag("thead", line("th", headings)), body)
