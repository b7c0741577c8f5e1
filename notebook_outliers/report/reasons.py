"""Why a row is odd, in the table's own units. Only the verdicts are taken from the detector."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._numeric.arrays import Floats, Ints, row_blocks
from ..cells.relations import Relation, find_relations
from ..detectors.adapters import Verdicts
from ..findings.peers import MAX_CULPRITS, Peers, peer_groups
from ..messages.wording import count
from ..tables import Table
from .kinship import Kinship

# The range quoted for a value given the row's other columns holds 98% of ordinary rows.
_RANGE_IN_SIGMAS = 2.33
_FAR_IN_SIGMAS = 4.0
# A value is barely outside a range within this share of its width.
_BARELY = 0.2
_SLIPS = (10, 100, 1000, 1_000_000)


class Account(NamedTuple):
    """One row against its peers.

    `expected` is the range of each culprit given the row's sound columns, and `partners` has the
    sound column that does most to set that range, or -1. `extremes` are the two columns farthest
    from the peers' mean, and `n_far` counts the columns, culprits aside, that are very far.
    """

    peers: Peers
    values: list[float]
    culprits: list[int]
    expected: list[list[float]]
    partners: list[int]
    extremes: list[int]
    n_far: int


@dataclass(frozen=True, eq=False)
class Explainer:
    """Finds and words the reasons for rows of `table.matrix`.

    Rows that the detector was not fitted on take their peers and relations from `fitted_on`.
    """

    table: Table
    verdicts: Verdicts
    detector: Any
    fitted_on: "Explainer | None" = None

    @cached_property
    def groups(self) -> list[Peers]:
        if self.fitted_on:
            return self.fitted_on.groups
        verdicts = self.verdicts
        return peer_groups(self.table.matrix, verdicts.is_outlier, verdicts.nearest_cluster)

    @cached_property
    def relations(self) -> list[Relation]:
        if self.fitted_on:
            return self.fitted_on.relations
        return find_relations(self.table, self.verdicts.is_outlier)

    @cached_property
    def _kinship(self) -> Kinship:
        return self.fitted_on._kinship if self.fitted_on else Kinship.of(self.table, self.groups)

    def accounts(self, rows: Ints) -> Iterator[Account]:
        """Set each row against the cluster from which the fewest, smallest faults part it."""
        for block in row_blocks(len(rows), len(self.table.columns)):
            X = self.table.matrix[rows[block]]
            departures = [peers.departures(X) for peers in self.groups]
            costs = np.array([departure.cost for departure in departures])
            costs += self._kinship.costs(self.table, self.table.rows[rows[block]])
            clusters = np.array([peers.cluster for peers in self.groups])[:, None]
            at_home = clusters == self.verdicts.nearest_cluster[rows[block]]
            costs[at_home & ~self.verdicts.is_outlier[rows[block]]] = -np.inf
            choice = costs.argmin(axis=0)
            placed: dict[int, Account] = {}
            for g, (peers, departure) in enumerate(zip(self.groups, departures, strict=True)):
                members = np.flatnonzero(choice == g)
                accounts = _accounts(peers, X[members], departure.culprits[members])
                placed.update(zip(members.tolist(), accounts, strict=True))
            yield from (placed[i] for i in range(len(X)))

    def reasons(self, rows: Ints) -> list[str]:
        """Return a sentence for each of these flagged rows."""
        sentences = [self._departure(account) for account in self.accounts(rows)]
        for relation in self.relations[::-1]:
            breaking = np.flatnonzero(relation.fails(self.table.matrix[rows]))
            for i, text in zip(breaking, self._breaches(relation, rows[breaking]), strict=True):
                sentences[i] = text
        sizes = self._outlying_group_sizes(rows)
        return [
            _as_member(text, size) if size > 1 else text
            for size, text in zip(sizes.tolist(), sentences, strict=True)
        ]

    def exposing_columns(self, row: int, account: Account) -> list[int]:
        """Return the columns of the row, those that show its oddness best first."""
        X = self.table.matrix[row : row + 1]
        breached = [[r.subject, *r.terms.tolist()] for r in self.relations if r.fails(X)[0]]
        odd = account.culprits
        if odd and not _is_odd_alone(account, 0):
            odd = [odd[0], account.partners[0], *odd[1:]]
        elif len(odd) == 1:
            kinship = np.abs(account.peers.correlation[odd[0]])
            odd = [*odd, *np.argsort(-kinship, kind="stable")[:2].tolist()]
        ranked = [*(breached[0] if breached else []), *odd, *account.extremes]
        return [column for column in dict.fromkeys(ranked) if column >= 0]

    def _outlying_group_sizes(self, rows: Ints) -> Ints:
        if self.fitted_on or not hasattr(self.detector, "group_labels_"):
            return np.zeros(len(rows), dtype=np.intp)
        groups = self.detector.groups_
        sizes = groups["size"].where(groups["outlying"], 0)
        return sizes.reindex(self.detector.group_labels_[rows], fill_value=0).to_numpy()

    def _write(self, column: int, value: float) -> str:
        return self.table.write(self.table.columns[column], value)

    def _is(self, account: Account, column: int) -> str:
        return f"{self.table.columns[column]} is {self._write(column, account.values[column])}"

    def _of(self, account: Account, column: int) -> str:
        return f"{self.table.columns[column]} of {self._write(column, account.values[column])}"

    def _range(self, column: int, low: float, high: float) -> str:
        first, last = self._write(column, low), self._write(column, high)
        return f"all have {first}" if first == last else f"have {first} to {last}"

    @cached_property
    def _usual_ranges(self) -> dict[tuple[int, int], str]:
        return {}

    def _usual(self, peers: Peers, column: int) -> str:
        key = (peers.cluster, column)
        if key not in self._usual_ranges:
            self._usual_ranges[key] = self._range(column, peers.low[column], peers.high[column])
        return self._usual_ranges[key]

    def _departure(self, account: Account) -> str:
        if not account.culprits:
            return self._sparse_spot(account)
        clauses = [self._clause(account, i) for i in range(len(account.culprits))]
        if _looks_swapped(account):
            clauses.append("The two look swapped")
        if account.n_far:
            verb = "column is" if account.n_far == 1 else "columns are"
            clauses.append(f"{account.n_far} more {verb} odd")
        return ". ".join(clauses)

    def _clause(self, account: Account, i: int) -> str:
        column, partner, peers = account.culprits[i], account.partners[i], account.peers
        stated = self._is(account, column)
        if _is_odd_alone(account, i):
            return f"{stated}; rows like it {self._usual(peers, column)}{_slip(account, column)}"
        low, high = account.expected[i]
        side = "low" if account.values[column] < (low + high) / 2 else "high"
        # A count or a rating has no 3.27.
        decimals = self.table.parsed[self.table.columns[column]].decimals
        if decimals == 0 and (whole := (math.ceil(low), math.floor(high)))[0] <= whole[1]:
            low, high = whole
        expected = self._range(column, low, high)
        return f"{stated}, {side} for its {self._of(account, partner)}; rows like it {expected}"

    def _sparse_spot(self, account: Account) -> str:
        """The row is no stranger to its cluster as a whole: it is on the rim, or in a gap."""
        first = account.extremes[0]
        if _is_outside(account, first):
            return f"{self._is(account, first)}; rows like it {self._usual(account.peers, first)}"
        if len(account.extremes) == 1:
            return f"{self._is(account, first)}, a value that few rows come near"
        second = account.extremes[1]
        return f"Few rows combine {self._of(account, first)} with {self._of(account, second)}"

    def _breaches(self, relation: Relation, rows: Ints) -> list[str]:
        if len(rows) == 0:
            return []
        X, subject = self.table.matrix[rows], relation.subject
        name = self.table.columns[subject]
        rule = f"{name} = {relation.formula} holds in {holding_rows(relation)}"
        sentences = []
        for pair in zip(X[:, subject], relation.expected(X), strict=True):
            found, due = (self._write(subject, value) for value in pair)
            if found == due:
                found, due = (f"{value:.12g}" for value in pair)
            sentences.append(f"{name} is {found} but should be {due}: {rule}")
        return sentences


def _as_member(text: str, size: int) -> str:
    """The rows most like a member of an outlying group are its fellows, not its peers."""
    contrast = text.replace("; rows like it ", "; ordinary rows ")
    return f"One of an outlying group of {size:,} rows. {contrast}"


def holding_rows(relation: Relation) -> str:
    """Return "the other 119 rows", or "all 120 rows"."""
    holding = count(int(np.count_nonzero(~relation.broken)), "row")
    if not relation.broken.any():
        return f"all {holding}"
    return f"the other {holding}" if relation.broken.sum() == 1 else holding


def _accounts(peers: Peers, X: Floats, culprits: Ints) -> list[Account]:
    z = peers.standardise(X)
    extremes = np.argsort(-np.abs(z), axis=1, kind="stable")[:, :2]
    n_culprits = (culprits >= 0).sum(axis=1)
    expected = np.zeros((*culprits.shape, 2))
    partners = np.full(culprits.shape, -1)
    for size in range(1, MAX_CULPRITS + 1):
        if len(rows := np.flatnonzero(n_culprits == size)):
            found = _given_the_rest(peers, z[rows], culprits[rows, :size])
            expected[rows, :size], partners[rows, :size] = found
    blamed = (culprits[:, :, None] == np.arange(z.shape[1])).any(axis=1)
    n_far = ((np.abs(z) > _FAR_IN_SIGMAS) & ~blamed).sum(axis=1)
    arrays = (n_culprits, X, culprits, expected, partners, extremes, n_far)
    return [
        Account(peers, values, columns[:size], *rest)
        for size, values, columns, *rest in zip(*(array.tolist() for array in arrays), strict=True)
    ]


def _given_the_rest(peers: Peers, z: Floats, culprits: Ints) -> tuple[Floats, Ints]:
    """Return the range of each culprit given the other columns, and its chief predictor."""
    sound = z.copy()
    np.put_along_axis(sound, culprits, 0.0, axis=1)
    covariance = np.linalg.inv(peers.precision[culprits[:, :, None], culprits[:, None, :]])
    pushes = -(covariance @ peers.precision[culprits]) * sound[:, None, :]
    centre = pushes.sum(axis=2)
    reach = _RANGE_IN_SIGMAS * np.sqrt(np.abs(np.diagonal(covariance, axis1=1, axis2=2)))
    away = pushes * np.sign(centre - np.take_along_axis(z, culprits, axis=1))[:, :, None]
    partners = np.where(away.max(axis=2) > 0, away.argmax(axis=2), -1)
    ends = np.stack([centre - reach, centre + reach], axis=2)
    ranges = ends * peers.scale[culprits, None] + peers.mean[culprits, None]
    # A normal model would quote a negative weight where no row has one.
    lowest, highest = peers.sample.min(axis=0), peers.sample.max(axis=0)
    return np.clip(ranges, lowest[culprits, None], highest[culprits, None]), partners


def _is_outside(account: Account, column: int) -> bool:
    return not account.peers.low[column] <= account.values[column] <= account.peers.high[column]


def _is_odd_alone(account: Account, i: int) -> bool:
    """Whether the usual range shows a culprit's fault, with no need of the row's other columns.

    "100; rows like it have 110 to 1770" does not, where the rest of the row calls for 1000.
    """
    column = account.culprits[i]
    if account.partners[i] < 0:
        return True
    value, low, high = account.values[column], account.peers.low[column], account.peers.high[column]
    beyond = max(low - value, value - high)
    unexpected = max(account.expected[i][0] - value, value - account.expected[i][1])
    barely = beyond < _BARELY * (high - low) < unexpected - beyond
    return beyond > 0 and (not barely or _looks_swapped(account))


def _looks_swapped(account: Account) -> bool:
    if len(account.culprits) != 2:
        return False
    low, high, values = account.peers.low, account.peers.high, account.values
    return all(
        _is_outside(account, own) and low[other] <= values[own] <= high[other]
        for own, other in (account.culprits, account.culprits[::-1])
    )


def _slip(account: Account, column: int) -> str:
    """Name a power of ten that would mend the value, where the range is too narrow for chance."""
    low, high = account.peers.low[column], account.peers.high[column]
    value = account.values[column]
    if 0 < low < high < 2 * low and not _looks_swapped(account):
        for factor in _SLIPS:
            if low <= value * factor <= high:
                return f" (about {factor:,} times as much)"
            if low <= value / factor <= high:
                return f" (about 1/{factor:,} of it)"
    return ""
