"""Kinds of error that the cell checks were not designed or tuned for."""

from unittest import mock

import numpy as np

from tests.benchmarks import spoil


def sign(clean, row, name, numbers, rng):
    return {name: -float(clean.at[row, name])}


def doubled_digit(clean, row, name, numbers, rng):
    text = np.format_float_positional(abs(clean.at[row, name]), trim="-")
    return {name: float(np.sign(clean.at[row, name]) * float(text[0] + text))}


def offset(clean, row, name, numbers, rng):
    shift = rng.choice([-1, 1]) * rng.uniform(3, 8) * clean[name].std()
    return {name: spoil.like(clean[name], clean.at[row, name] + shift)}


def shifted_fields(clean, row, name, numbers, rng):
    fields = numbers[numbers.index(name) :][:3]
    values = clean.loc[row, fields].to_numpy(float)
    return dict(zip(fields, np.roll(values, 1), strict=True)) if len(fields) == 3 else {}


def two_records(clean, row, name, numbers, rng):
    other = clean.iloc[rng.integers(len(clean))]
    values = {key: float(other[key]) for key in numbers[len(numbers) // 2 :]}
    return {key: new for key, new in values.items() if spoil.matters(clean[key], row, new)}


def whole_row(clean, row, name, numbers, rng):
    values = {key: float(rng.choice(clean[key].dropna().to_numpy())) for key in numbers}
    return {key: new for key, new in values.items() if spoil.matters(clean[key], row, new)}


KINDS = (sign, doubled_digit, offset, shifted_fields, two_records, whole_row)


def spoil_otherwise(clean, seed):
    """Return what `spoil.spoil` does, with these kinds of error in place of its own."""
    with mock.patch.multiple(spoil, NUMERIC={kind.__name__: kind for kind in KINDS}, TEXT={}):
        return spoil.spoil(clean, seed)
