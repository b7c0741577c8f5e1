"""Settle the role of every column, and say in plain sentences what is not measured."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..messages.remedies import Refusal, Remedy
from ..messages.wording import agree, listing
from .columns import Column
from .roles import (
    CONSTANT,
    EMPTY,
    MEASURED,
    MEASUREMENT,
    TWO_VALUES,
    Guess,
    Role,
    guess_role,
)

_EXPORTED = ("is_outlier", "score", "cluster", "reason", "stability")
_EARLIER_RUN = Guess("unused", "verdicts of an earlier run")
_UNITS = {
    "date": "is measured in days.",
    "text": "is text, so its categories were numbered, in their order or the commonest first.",
}


@dataclass(frozen=True)
class Choices:
    """What the user said about the columns, by name. See `prepare`."""

    columns: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    roles: Mapping[str, Role] = field(default_factory=dict)
    missing: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)


def settle_roles(columns: Sequence[Column], choices: Choices) -> tuple[dict[str, Role], list[str]]:
    """Return the role of each column, and notes on those that the user left open."""
    settled: dict[str, Role] = {**choices.roles, **dict.fromkeys(choices.exclude, "unused")}
    offered = [column for column in columns if column.name not in choices.exclude]
    guesses = _guesses(offered)
    if choices.columns is None:
        left_open = {c: guess for c, guess in guesses.items() if c.name not in settled}
        notes = _notes(left_open)
        roles = {column.name: guess.role for column, guess in left_open.items()}
    else:
        notes = []
        roles = {c.name: _role_beside(choices.columns, c, guess) for c, guess in guesses.items()}
    roles.update(settled)
    for column in columns:
        role = roles[column.name]
        if column.name in choices.roles and role not in column.possible_roles:
            raise Refusal(
                f'{column.name} cannot have the role "{role}".',
                Remedy(f"choose among {listing(column.possible_roles)}"),
            )
        if role in MEASURED and column.on_request().kind in _UNITS:
            notes.append(f"{column.name} {_UNITS[column.kind]}")
    return {column.name: roles[column.name] for column in columns}, notes


def _role_beside(named: Sequence[str], column: Column, guess: Guess) -> Role:
    """The named columns are measured and no others. Categories and dates stay what they are."""
    if column.name in named:
        return "angle" if guess.role == "angle" else "measurement"
    return "unused" if guess.role in MEASURED else guess.role


def _guesses(columns: Sequence[Column]) -> dict[Column, Guess]:
    exported = set(_EXPORTED[:4]) <= {column.name for column in columns}
    guesses = {
        column: _EARLIER_RUN
        if exported and column.name in _EXPORTED
        else guess_role(column, columns)
        for column in columns
    }
    if not any(guess.role in MEASURED for guess in guesses.values()):
        # A table that is mostly yes and no, or all constants, is measured as it is.
        found = [guess for guess in guesses.values() if guess != EMPTY]
        categories = [guess for guess in found if guess.role == "category"]
        is_binary = 2 * categories.count(TWO_VALUES) > len(categories)
        wanted = TWO_VALUES if is_binary else CONSTANT if set(found) == {CONSTANT} else None
        guesses |= {column: MEASUREMENT for column, guess in guesses.items() if guess == wanted}
    return guesses | _copies([column for column in columns if guesses[column].role in MEASURED])


def _copies(columns: list[Column]) -> dict[Column, Guess]:
    """A column that repeats another would count twice in every distance."""
    by_start: dict[bytes, list[Column]] = defaultdict(list)
    copies = {}
    for column in columns:
        values = column.values()
        similar = by_start[values[:64].tobytes()]
        twin = next((c for c in similar if np.array_equal(c.values(), values, True)), None)
        if twin is None or column.strays:
            similar.append(column)
        else:
            copies[column] = Guess("unused", copy_of=twin.name)
    return copies


def _notes(guesses: Mapping[Column, Guess]) -> list[str]:
    notes: list[str] = [column.doubt for column in guesses if column.doubt]
    names: dict[str, list[str]] = defaultdict(list)
    for column, guess in guesses.items():
        if guess.label:
            names[guess.label].append(column.name)
    aside = {guess.label: names.pop(guess.label, []) for guess in (EMPTY, CONSTANT)}
    if names:
        kinds = [f"{listing(members)} ({label})" for label, members in names.items()]
        notes.append(f"Used as labels, not measured: {'; '.join(kinds)}.")
    for label, members in aside.items():
        if members:
            phrase = agree(members, f"is {label} and was", f"are {label} and were")
            notes.append(f"{phrase} set aside.")
    for column, guess in guesses.items():
        if guess.copy_of:
            notes.append(f"{column.name} duplicates {guess.copy_of} and was set aside.")
    if angles := [column.name for column, guess in guesses.items() if guess.role == "angle"]:
        phrase = agree(angles, "is read as a compass angle", "are read as compass angles")
        notes.append(f"{phrase}, so the two ends of the scale are neighbours.")
    return notes
