"""Exact linear relations between columns, such as total = part_a + part_b."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .._numeric.arrays import Floats, Ints, Mask
from ..assessment.peers import thinned
from ..tables import Table

_SAMPLE_ROWS = 1000
_MAX_RELATIONS = 20
# A column is worth a closer look when the others leave this share of its variance.
_UNEXPLAINED = 1e-3
_HOLDS_IN = 0.9
# Many smooth columns, as in a spectrum, predict one another to the last digit by no one's rule.
_MAX_WEIGHTED_TERMS = 12


@dataclass(frozen=True, eq=False)
class Relation:
    """Column `subject` equals `weights` times the columns `terms`, plus `offset`.

    `broken` marks the rows that break it, in the matrix where it was found.
    """

    subject: int
    terms: Ints
    weights: Floats
    offset: float
    formula: str
    tolerance: float
    broken: Mask

    def expected(self, X: Floats) -> Floats:
        return X[:, self.terms] @ self.weights + self.offset

    def fails(self, X: Floats) -> Mask:
        return np.abs(X[:, self.subject] - self.expected(X)) > self.tolerance


def find_relations(table: Table, is_outlier: Mask) -> list[Relation]:
    """Return the relations that hold, up to rounding, in nearly all of the unflagged rows."""
    sample = table.matrix[thinned(np.flatnonzero(~is_outlier), _SAMPLE_ROWS)]
    if not 2 <= sample.shape[1] <= (len(sample) - 6) / 2:
        return []
    core = _core(sample)
    z, scale = _standardised(core)
    correlation = z.T @ z / len(z)
    relations: list[Relation] = []
    basis: list[int] = []
    factor = np.zeros_like(correlation)
    for column in np.flatnonzero(z.any(axis=0)).tolist():
        size = len(basis)
        known = factor[:size, :size]
        link = solve_triangular(known, correlation[basis, column], lower=True) if basis else []
        unexplained = 1 - np.dot(link, link)
        if unexplained < _UNEXPLAINED and len(relations) < _MAX_RELATIONS:
            pulls = solve_triangular(known.T, link)
            terms = np.array(basis)[np.abs(pulls) > max(abs(unexplained) ** 0.5, 1e-4)]
            if relation := _confirm(table, sample, core, scale, np.append(terms, column)):
                relations.append(relation)
                continue
        if unexplained > 1e-9:
            factor[size, :size], factor[size, size] = link, unexplained**0.5
            basis.append(column)
    return relations


def _standardised(rows: Floats) -> tuple[Floats, Floats]:
    span = np.ptp(rows, axis=0)
    unit = np.where(span > 0, span, 1.0)
    z = (rows - rows[0]) / unit
    z -= z.mean(axis=0)
    spread = np.where(span > 0, z.std(axis=0), 1.0)
    return z / spread, spread * unit


def _core(sample: Floats) -> Floats:
    """Drop the rows of highest leverage, among which is any row that alone breaks a relation."""
    for _ in range(2):
        z, _scale = _standardised(sample)
        precision = np.linalg.inv(z.T @ z + 1e-9 * len(z) * np.eye(z.shape[1]))
        leverage = np.einsum("ij,ij->i", z @ precision, z)
        sample = sample[np.argsort(leverage, kind="stable")[: len(z) - len(z) // 16 - 1]]
    return sample


def _confirm(
    table: Table, sample: Floats, core: Floats, scale: Floats, members: Ints
) -> Relation | None:
    """Fit the relation among `members`, and keep it if rounding explains what is left."""
    if len(members) < 2:
        return None
    subject, terms = int(members[-1]), members[:-1]
    weights = _regress(core, scale, subject, terms)
    # "total = a + b" reads better than "b = total - a".
    if len(terms) > 1 and np.count_nonzero(weights > 0) == 1:
        subject = int(terms[weights.argmax()])
        terms = members[members != subject]
        weights = _regress(core, scale, subject, terms)

    def misses(X: Floats, weights: Floats, offset: float) -> Floats:
        return np.abs(X[:, subject] - X[:, terms] @ weights - offset)

    def fitted_offset(weights: Floats) -> float:
        return float(np.mean(core[:, subject] - core[:, terms] @ weights))

    sizes = np.abs(weights)
    # Rounding can excuse a sum, a mean or a change of unit. It would excuse any good regression.
    is_plain = np.ptp(sizes) < 0.02 * sizes.min()
    if is_plain:
        weights = np.sign(weights) * sizes.mean()
    elif len(terms) > _MAX_WEIGHTED_TERMS:
        return None
    exact = 1e-5 * scale[subject] + 1e-13 * np.abs(core[:, subject]).max()
    is_exact = np.mean(misses(sample, weights, fitted_offset(weights)) <= exact) > 0.97
    steps = np.array([10.0 ** -table.parsed[table.columns[j]].decimals for j in (subject, *terms)])
    rounding = 0.55 * (steps[0] + sizes @ steps[1:])
    # A breach must stand clear of the noise that single precision leaves in the other rows.
    noise = 10 * np.quantile(misses(core, weights, fitted_offset(weights)), _HOLDS_IN)
    tolerance = max(rounding if is_plain and not is_exact else min(noise, 10 * exact), exact)

    def held(weights: Floats, offset: float) -> float:
        return float(np.mean(misses(sample, weights, offset) <= tolerance))

    best = held(weights, fitted_offset(weights))
    if best < _HOLDS_IN:
        return None
    # The shortest numbers that hold as well are the ones that a person wrote.
    for digits in range(1, 18):
        short = np.array([_rounded(weight, digits) for weight in weights])
        offsets = [0.0, *(_rounded(fitted_offset(short), d) for d in (*range(1, 8), 17))]
        offset = next((value for value in offsets if held(short, value) >= best), None)
        if offset is not None:
            broken = misses(table.matrix, short, offset) > tolerance
            formula = _formula([table.columns[term] for term in terms], short, offset)
            relation = Relation(subject, terms, short, offset, formula, tolerance, broken)
            return relation if broken.mean() <= 1 - _HOLDS_IN else None
    return None


def _regress(core: Floats, scale: Floats, subject: int, terms: Ints) -> Floats:
    z = (core - core.mean(axis=0)) / scale
    return np.linalg.lstsq(z[:, terms], z[:, subject])[0] * scale[subject] / scale[terms]


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _formula(names: list[str], weights: Floats, offset: float) -> str:
    parts = [
        (weight, name if abs(weight) == 1 else f"{abs(weight):.5g} × {name}")
        for weight, name in zip(weights, names, strict=True)
    ]
    if offset:
        parts.append((offset, f"{abs(offset):.6g}"))
    parts.sort(key=lambda part: part[0] < 0)
    text = " ".join(f"{'-' if value < 0 else '+'} {words}" for value, words in parts)
    return text.removeprefix("+ ")
