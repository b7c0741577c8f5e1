"""The single-linkage dendrogram as a line of rows, in which every cluster is one run."""

from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..progress import checkpoint
from .links import Links

_OPEN_END = np.iinfo(np.int32).max


class Dendrogram(NamedTuple):
    """Link i of `links`, which are in order of length, joins two runs of `line`.

    The runs are `spans[0, i]:spans[1, i]` and `spans[1, i]:spans[2, i]`.
    """

    links: Links
    line: Ints
    spans: Ints


def dendrogram_of(links: Links, n_rows: int) -> Dendrogram:
    """Merge along links that connect all rows, shortest first, and drop those to spare."""
    checkpoint("Ordering links", 0)
    by_length = np.argsort(links.lengths).astype(np.int32)
    line, joins = _line_up(links.tails[by_length], links.heads[by_length], n_rows)
    middles = np.argsort(joins[1:]) + 1
    places = np.arange(n_rows)
    stops = _first_above(joins, places + 1, joins)
    starts = n_rows - 1 - _first_above(joins[::-1], places + 1, joins[::-1])[::-1]
    spans = np.array([starts[middles], middles, stops[middles]])
    return Dendrogram(links.take(by_length[joins[middles]]), line, spans)


class _Contraction(NamedTuple):
    """The rows that stand for groups, and the `others` in the order in which they join those."""

    leaders: Ints
    others: Ints
    groups: Ints  # of the others
    ranks: Ints  # of the links by which they join


def _line_up(tails: Ints, heads: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """Return the rows in line, and the rank of the link that joins each to the one before.

    The links come shortest first. Contracting them at least halves the rows, until one is left.
    The others then return, each to the end of the run that its leader has when its link is made.
    """
    ranks, contractions = np.arange(len(tails), dtype=np.int32), []
    while n_rows > 1:
        contraction, group = _contract(tails, heads, ranks, n_rows)
        contractions.append(contraction)
        n_rows, tails = len(contraction.leaders), group[tails]
        heads = group[heads]
        between = tails != heads
        tails, heads, ranks = tails[between], heads[between], ranks[between]

    line, joins = np.zeros(1, dtype=np.intp), np.full(1, _OPEN_END, dtype=np.int32)
    for leaders, others, groups, joining in reversed(contractions):
        slots = _first_above(joins, np.argsort(line)[groups] + 1, joining)
        line, joins = np.insert(leaders[line], slots, others), np.insert(joins, slots, joining)
    return line, joins


def _contract(tails: Ints, heads: Ints, ranks: Ints, n_rows: int) -> tuple[_Contraction, Ints]:
    """Follow each row's first link to a pair of rows that choose each other. One of them leads."""
    rows, first = np.arange(n_rows), np.full(n_rows, len(ranks), dtype=np.int32)
    for ends in (tails, heads):
        np.minimum.at(first, ends, np.arange(len(ranks), dtype=np.int32))
    chosen = tails[first] + heads[first] - rows
    leads = (first[chosen] == first) & (rows < chosen)
    leader = np.where(leads, rows, chosen)
    while not leads[leader].all():
        leader = leader[leader]
    group = (np.cumsum(leads, dtype=np.int32) - 1)[leader]
    others = np.flatnonzero(~leads)
    others = others[np.argsort(first[others])]
    return _Contraction(np.flatnonzero(leads), others, group[others], ranks[first[others]]), group


def _first_above(values: Ints, starts: Ints, bounds: Ints) -> Ints:
    """Return the first place from each start whose value is above its bound, or else the end."""
    # Entry i of `maxima[k]` is the largest of the 2 ** k values from place i.
    maxima = [np.append(values, np.int32(_OPEN_END))]
    while (width := 1 << len(maxima) - 1) < len(values):
        last = maxima[-1]
        maxima.append(np.append(np.maximum(last[:-width], last[width:]), last[-width:]))
    places = starts.copy()
    for power in reversed(range(len(maxima))):
        places += (maxima[power].take(places) < bounds).astype(np.intp) << power
    return places
