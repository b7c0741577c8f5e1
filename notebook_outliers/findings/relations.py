"""Exact relations between columns, and the evidence against a cell that breaks one."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import numpy as np

from .._numeric.arrays import Floats
from ..messages.wording import count
from ..tables import Table

LOGARITHMS = {"ln": 1.0, "log10": 1 / np.log(10), "log2": 1 / np.log(2)}
_POWERS = {1.0: "{}", 2.0: "{}²", 3.0: "{}³", 0.5: "√{}"}


@dataclass(frozen=True)
class Formula:
    """How the column `subject` follows from the columns `terms`.

    A "sum" is `weights` times the terms, plus `constant`. A "product" is `constant` times the terms
    to the powers `weights`. A logarithm is that of its one term plus `shift`, plus `constant`.
    """

    form: Literal["sum", "product", "ln", "log10", "log2"]
    subject: str
    terms: tuple[str, ...]
    weights: tuple[float, ...]
    constant: float
    shift: float = 0.0

    @property
    def columns(self) -> tuple[str, ...]:
        """The subject, then the terms."""
        return (self.subject, *self.terms)

    def expected(self, terms: Floats) -> Floats:
        """Return the subject for each row of terms. It is not finite where that is undefined."""
        with np.errstate(all="ignore"):
            if self.form == "sum":
                return terms @ np.array(self.weights) + self.constant
            if self.form == "product":
                return self.constant * np.prod(terms ** np.array(self.weights), axis=1)
            return LOGARITHMS[self.form] * np.log(terms[:, 0] + self.shift) + self.constant

    def demanded(self, values: Floats, place: int) -> Floats:
        """Return what the column at this place of `columns` must be, given the others' values."""
        subject, terms = values[:, 0], values[:, 1:].copy()
        if place == 0:
            return self.expected(terms)
        weight = self.weights[place - 1]
        with np.errstate(all="ignore"):
            if self.form in LOGARITHMS:
                return np.exp((subject - self.constant) / LOGARITHMS[self.form]) - self.shift
            terms[:, place - 1] = self.form == "product"
            if self.form == "sum":
                return (subject - self.expected(terms)) / weight
            power = subject / self.expected(terms)
            if weight % 2:
                return np.sign(power) * np.abs(power) ** (1 / weight)
            return np.where(values[:, place] < 0, -1, 1) * power ** (1 / weight)

    def __str__(self) -> str:
        pairs = list(zip(self.weights, self.terms, strict=True))
        if self.form == "product":
            above, below = (
                [_power(name, abs(weight)) for weight, name in pairs if weight * sign > 0]
                for sign in (1, -1)
            )
            if self.constant != 1 or not above:
                above.insert(0, f"{self.constant:.12g}")
            return f"{self.subject} = {' / '.join([' × '.join(above), *below])}"
        parts = [(w, name if abs(w) == 1 else f"{_written(abs(w))} × {name}") for w, name in pairs]
        if self.form in LOGARITHMS:
            parts = [(1, f"{self.form}({self.terms[0]}{' + 1' if self.shift else ''})")]
        if self.constant:
            parts.append((self.constant, _written(abs(self.constant))))
        parts.sort(key=lambda part: part[0] < 0)
        text = " ".join(f"{'-' if value < 0 else '+'} {words}" for value, words in parts)
        return f"{self.subject} = {text.removeprefix('+ ')}"


def _written(number: float) -> str:
    """Write a third as 1/3, and not as a row of threes."""
    text, ratio = f"{number:.12g}", Fraction(number).limit_denominator(60)
    return str(ratio) if len(text) > 8 and math.isclose(ratio, number, rel_tol=1e-8) else text


def _power(name: str, exponent: float) -> str:
    return _POWERS.get(exponent, f"{{}}^{exponent:g}").format(name)


@dataclass(frozen=True)
class Tally:
    """In how many of the rows that have all its columns a formula holds, and in how many not."""

    formula: Formula
    n_holding: int
    n_failing: int
    is_rounded: bool
    in_reference: bool = False

    def __str__(self) -> str:
        holds = f"{self.formula} holds{', up to rounding,' if self.is_rounded else ''}"
        rows = "reference row" if self.in_reference else "row"
        if self.n_failing == 1 and not self.in_reference:
            return f"{holds} in the other {count(self.n_holding, rows)}"
        fails = f" and fails in {self.n_failing:,}" if self.n_failing else ""
        return f"{holds} in {count(self.n_holding, rows)}{fails}"


@dataclass(frozen=True)
class Breach:
    """A `value` where the row's other cells demand another. `rivals` may be wrong instead."""

    column: str
    value: float
    demanded: float
    tally: Tally
    rivals: tuple[str, ...] = ()

    def words(self, table: Table) -> str:
        value, demanded = (table.write(self.column, v) for v in (self.value, self.demanded))
        if value == demanded:
            value, demanded = f"{self.value:.12g}", f"{self.demanded:.12g}"
        stated = f"{self.column} is {value} where its row demands {demanded}"
        if not np.isfinite(self.demanded):
            stated = f"{self.column} is {value}, which does not agree with its row"
        doubt = f", unless {' or '.join(self.rivals)} is wrong" if self.rivals else ""
        return f"{stated}{doubt}; {self.tally}"


@dataclass(frozen=True)
class Exchange:
    """Two cells whose exchange would mend a relation."""

    columns: tuple[str, str]
    values: tuple[float, float]
    tally: Tally

    def words(self, table: Table) -> str:
        first, second = (
            f"{name} is {table.write(name, value)}"
            for name, value in zip(self.columns, self.values, strict=True)
        )
        return f"{first} and {second}, which look swapped; {self.tally}"


@dataclass(frozen=True)
class Exceptions:
    """A formula that fails in too many rows for each to be a slip."""

    tally: Tally

    def words(self, table: Table) -> str:
        return str(self.tally)
