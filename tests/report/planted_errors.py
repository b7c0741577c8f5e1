"""The penguins with data-entry errors planted in them, and what a report makes of those."""

import numpy as np
import pandas as pd

import notebook_outliers as nbo

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
KINDS = ["unit slip", "unit slip", "swapped fields", "swapped fields", "wrong for the species"]
# Nearer than this to its species' mean, a value is one that the species really has.
SPECIES_SIGMAS = 4.0


def _wrong_for_the_species(clean, row, rng):
    """Return a column and a value of another species that this row's species cannot have."""
    own = clean[clean["species"] == clean.loc[row, "species"]]
    for column in rng.permutation(MEASURES):
        sigmas = (clean[column] - own[column].mean()).abs() / own[column].std()
        if len(values := clean.loc[sigmas >= SPECIES_SIGMAS, column]):
            return column, rng.choice(values)
    raise AssertionError("every species has some such value")


def damaged_penguins(seed):
    """Return the table, and the kind and the damaged columns of each error by row."""
    rng = np.random.default_rng(seed)
    clean = nbo.datasets.load_penguins()
    table, errors = clean.copy(), {}
    rows = rng.choice(clean.dropna(subset=MEASURES).index, len(KINDS), replace=False)
    for row, kind in zip(rows.tolist(), KINDS, strict=True):
        if kind == "unit slip":
            columns = [rng.choice(MEASURES)]
            table.loc[row, columns[0]] *= rng.choice([0.001, 0.1, 1 / 25.4, 10])
        elif kind == "swapped fields":
            first = rng.integers(len(MEASURES) - 1)
            columns = MEASURES[first : first + 2]
            table.loc[row, columns] = clean.loc[row, columns[::-1]].to_numpy()
        else:
            column, table_value = _wrong_for_the_species(clean, row, rng)
            table.loc[row, column], columns = table_value, [column]
        errors[row] = kind, columns
    return table, errors


def outcomes(seeds, detector=None):
    """Return a line per planted error: whether it was found, and what its reason blames."""
    lines = []
    for seed in seeds:
        table, errors = damaged_penguins(seed)
        report = nbo.detect(table, detector)
        flagged = set(report.flagged.tolist())
        for (row, (kind, columns)), reason in zip(
            errors.items(), report.reasons(list(errors)), strict=True
        ):
            lines.append(
                {
                    "seed": seed,
                    "kind": kind,
                    "found": row in flagged,
                    "named": any(f"{column} is" in reason for column in columns),
                    "named_first": any(reason.startswith(f"{column} is") for column in columns),
                    "other_flags": len(flagged - errors.keys()),
                }
            )
    return pd.DataFrame(lines)
