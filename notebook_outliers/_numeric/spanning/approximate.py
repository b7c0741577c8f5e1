"""A spanning tree that is nearly the shortest, for tables that are both long and wide.

The rows are split into cells around centres, and each row is compared only with the cells nearest
to it. Every link has its true length, so rows that this tree joins at a threshold are truly joined.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from ..arrays import Floats, Ints, row_blocks
from ..progress import checkpoint
from .boruvka import spanning_links
from .links import Links, joined, lengths_between, links_to
from .product_search import Products, ProductSearch

_CELL_ROWS = 1000
_CELLS_VISITED = 12
_NEIGHBOURS_AT_HOME = 5
_LONELIEST_ROWS = 4000
_BACKBONE_ROWS = 10_000
CHECKED_ROWS = 500


def approximate_links(points: Floats) -> tuple[Links, float]:
    """Return a spanning tree, and the share of checked rows linked to their true nearest row."""
    rng = np.random.default_rng(0)
    rows = np.arange(len(points))
    columns = np.ascontiguousarray(points.T)
    products = Products(points, np.float64)
    visits = _nearest_cells(points, rng)
    links = _links_between_cells(products, columns, visits)

    # Verdicts are decided among the loneliest rows, so these are compared with every row.
    loneliest = np.argsort(_shortest_per_row(links, len(rows)))[-_LONELIEST_ROWS:]
    found, _ = products.nearest(loneliest, rows, _NEIGHBOURS_AT_HOME, "Checking the loneliest rows")
    links = joined(links, links_to(columns, loneliest, found))

    # An exact tree through a sample, with a row from every cell, joins groups that lie far apart.
    cells, first_rows = np.unique(visits[:, 0], return_index=True)
    to_first = links_to(columns, rows, first_rows[np.searchsorted(cells, visits[:, :1])])
    backbone = np.union1d(first_rows, rng.permutation(rows)[:_BACKBONE_ROWS])
    tails, heads, lengths = spanning_links(ProductSearch(points[backbone]))
    links = joined(links, to_first, Links(backbone[tails], backbone[heads], lengths))
    links = _shortest_forest(links, len(rows))

    checked = rng.permutation(rows)[:CHECKED_ROWS]
    found, _ = products.nearest(checked, rows, 2)
    true_nearest = lengths_between(columns, checked[:, None], found).max(axis=1)
    return links, float(np.mean(_shortest_per_row(links, len(rows))[checked] <= true_nearest))


def _nearest_cells(points: Floats, rng: np.random.Generator) -> Ints:
    """Return the cells that each row visits, shape (n, visits), starting with its own."""
    n_cells = math.ceil(len(points) / _CELL_ROWS)
    sample = points[rng.permutation(len(points))[: 40 * n_cells]]
    centres = sample[:n_cells].copy()
    # A few steps of k-means even out the cells. Around raw rows, the central cells take nearly all.
    for _ in range(4):
        home = _nearest_centres(sample, centres, 1)[:, 0]
        sums = np.zeros_like(centres)
        np.add.at(sums, home, sample)
        sizes = np.bincount(home, minlength=n_cells)[:, None]
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return _nearest_centres(points, centres, min(_CELLS_VISITED, n_cells))


def _nearest_centres(points: Floats, centres: Floats, count: int) -> Ints:
    origin = np.median(centres, axis=0)
    centres = centres - origin
    half_norms = np.square(centres).sum(axis=1) / 2
    nearest = np.empty((len(points), count), dtype=np.int32)
    for block in row_blocks(len(points), len(centres)):
        checkpoint("Sorting rows into cells", block.start / len(points))
        remoteness = half_norms - (points[block] - origin) @ centres.T
        for rank in range(count):
            nearest[block, rank] = best = remoteness.argmin(axis=1)
            remoteness[np.arange(len(best)), best] = np.inf
    return nearest


def _links_between_cells(products: Products, columns: Floats, visits: Ints) -> Links:
    """Link each row to a few rows of its own cell, and to the best of those in the other cells."""
    n_rows, n_visits = visits.shape
    order = np.argsort(visits.ravel(), kind="stable")
    by_cell = np.split(order, np.cumsum(np.bincount(visits.ravel()))[:-1])
    rows = np.arange(n_rows)
    at_home = np.repeat(rows[:, None], _NEIGHBOURS_AT_HOME, axis=1)
    away = np.repeat(rows[:, None], n_visits, axis=1)
    remoteness = np.full(visits.shape, np.inf)
    for done, entries in enumerate(by_cell):
        checkpoint("Finding neighbours", done / len(by_cell))
        visitors, ranks = np.divmod(entries, n_visits)
        members = visitors[ranks == 0]
        if not len(members):
            continue
        found, _ = products.nearest(members, members, _NEIGHBOURS_AT_HOME)
        at_home[members, : found.shape[1]] = found
        visitors, ranks = visitors[ranks > 0], ranks[ranks > 0]
        right = products.right(members)
        for block in row_blocks(len(visitors), len(members)):
            squared = products.left[visitors[block]] @ right
            best = squared.argmin(axis=1)
            away[visitors[block], ranks[block]] = members[best]
            remoteness[visitors[block], ranks[block]] = squared[np.arange(len(best)), best]
    best_away = np.take_along_axis(away, remoteness.argsort(axis=1)[:, :3], axis=1)
    return _shortest_forest(links_to(columns, rows, np.hstack([at_home, best_away])), n_rows)


def _shortest_forest(links: Links, n_rows: int) -> Links:
    links = links.take(links.tails != links.heads)
    # A sparse matrix would add up the lengths of a link that is listed twice.
    _, once = np.unique(links.tails.astype(np.int64) * n_rows + links.heads, return_index=True)
    tails, heads, lengths = links.take(once)
    lengths = np.maximum(lengths, np.finfo(float).tiny)
    ends = (tails.astype(np.int32), heads.astype(np.int32))
    forest = minimum_spanning_tree(csr_array((lengths, ends), shape=(n_rows, n_rows))).tocoo()
    return Links(forest.row, forest.col, forest.data)


def _shortest_per_row(links: Links, n_rows: int) -> Floats:
    shortest = np.full(n_rows, np.inf)
    np.minimum.at(shortest, links.tails, links.lengths)
    np.minimum.at(shortest, links.heads, links.lengths)
    return shortest
