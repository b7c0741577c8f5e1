"""One column at a glance: its distribution as a small picture, and its gaps."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from ..._numeric.arrays import Floats, Ints
from ...messages.wording import count
from ...tables.columns import Column
from ..runtime import tag
from .row_filter import gaps

_BARS = 32
_HEIGHT = 18


class Summary(NamedTuple):
    """`first` and `last` are written at the two ends of the picture."""

    picture: Markup | None
    first: str
    last: str
    n_gaps: int


def summarise(column: Column, role: str) -> Summary:
    """Return a histogram of a column's numbers or dates, or the sizes of its commonest levels."""
    column = column.recorded or column
    if column.kind == "text" and role in ("identifier", "text"):
        # Listing a million distinct names would be slow, and would show nothing.
        return Summary(None, "", "", int(column.cells.isna().sum()))
    n_gaps = int(gaps(column).sum())
    if column.kind in ("text", "yes/no") or role == "category":
        _, names, sizes, _ = column.levels
        tips = [
            f"{name}: {count(int(n), 'row')}" for name, n in zip(names[:_BARS], sizes, strict=False)
        ]
        first = names[0] if names else ""
        return Summary(_bars(sizes[:_BARS], tips, 0.8), first, count(len(names), "level"), n_gaps)
    values = column.values()
    values = values[np.isfinite(values)]
    if not len(values):
        return Summary(None, "", "", n_gaps)
    low, high = float(values.min()), float(values.max())
    sizes, edges = _histogram(values, low, high)
    ends = [column.write(edge) for edge in edges.tolist()]
    tips = [f"{ends[i]} to {ends[i + 1]}: {count(int(n), 'row')}" for i, n in enumerate(sizes)]
    return Summary(_bars(sizes, tips, 0.9), column.write(low), column.write(high), n_gaps)


def _histogram(values: Floats, low: float, high: float) -> tuple[Ints, Floats]:
    # Halved, so that the width of a column that reaches the largest float does not overflow.
    width = high / 2 - low / 2
    is_short_scale = width < _BARS / 2 and bool((values[:1000] == np.rint(values[:1000])).all())
    n_bars = int(2 * width) + 1 if is_short_scale else _BARS
    shares = (values / 2 - low / 2) / (width or 1.0)
    sizes = np.bincount(np.minimum(shares * n_bars, n_bars - 1).astype(np.intp), minlength=n_bars)
    steps = np.linspace(0, 1, n_bars + 1)
    return sizes, low * (1 - steps) + high * steps


def _bars(sizes: Ints, tips: list[str], fill: float) -> Markup:
    """A bar of a single row is still seen, since that row may be the one that matters."""
    heights = np.maximum(_HEIGHT * sizes / sizes.max(initial=1), 1.5).round(1).tolist()
    bars = [
        tag("rect", tag("title", tip), x=i, y=_HEIGHT - height, width=fill, height=height)
        for i, (height, tip) in enumerate(zip(heights, tips, strict=True))
        if sizes[i]
    ]
    box = f"0 0 {max(len(sizes), 1)} {_HEIGHT}"
    return tag("svg.nbo-bars", bars, viewBox=box, preserveAspectRatio="none", role="img")
