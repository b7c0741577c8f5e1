"""What is peculiar about the measured columns, and bears on how to read the verdicts."""

import numpy as np

from ..cells.relations import Relation
from ..findings.peers import thinned
from ..messages.wording import count, listing
from ..tables import Table
from .reasons import holding_rows

_SAMPLE_ROWS = 2000


def remarks(table: Table, relations: list[Relation]) -> list[str]:
    """Return notes on identical rows, heavy ties and exact relations."""
    sample = table.matrix[thinned(np.arange(len(table.matrix)), _SAMPLE_ROWS)]
    identical = _identical_rows(table, sample)
    ties = [] if identical else _ties(table, sample)
    return [*identical, *ties, *(_relation(table, relation) for relation in relations)]


def _identical_rows(table: Table, sample: np.ndarray) -> list[str]:
    n_rows, n_columns = table.matrix.shape
    rows = np.ascontiguousarray(sample + 0.0).view(f"V{8 * n_columns}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    if n_columns < 2 or counts.max() < max(5, 0.2 * len(sample)):
        return []
    commonest = sample[first[counts.argmax()]]
    same = np.ones(n_rows, dtype=bool)
    for column, value in zip(table.matrix.T, commonest, strict=True):
        same &= column == value
    cells = [f"{n} = {table.write(n, v)}" for n, v in zip(table.columns, commonest, strict=True)]
    note = f"{count(int(same.sum()), 'row')} are identical, with {listing(cells, limit=4)}."
    if len(counts) <= 10 and len(sample) == n_rows:
        note += f" The table has only {count(len(counts), 'distinct row')}."
    return [note]


def _ties(table: Table, sample: np.ndarray) -> list[str]:
    # A value that fills over half of a column is its median.
    medians = np.sort(sample, axis=0)[len(sample) // 2]
    n_rows, notes = len(table.matrix), []
    for j in np.flatnonzero((sample == medians).mean(axis=0) > 0.5).tolist():
        name, tied = table.columns[j], int(np.count_nonzero(table.matrix[:, j] == medians[j]))
        value = table.write(name, medians[j])
        if tied == n_rows:
            notes.append(f"{name} is constant: every scored row has {value}.")
        else:
            notes.append(f"{name} is heavily tied: {tied:,} of {n_rows:,} rows have {value}.")
    if len(notes) > 5:
        notes[4:] = [f"{len(notes) - 4} more columns have one value in most rows."]
    return notes


def _relation(table: Table, relation: Relation) -> str:
    rule = f"{table.columns[relation.subject]} = {relation.formula}"
    breaking = table.rows[relation.broken]
    if len(breaking) == 0:
        return f"{rule} holds in {holding_rows(relation)}, so these columns are collinear."
    names = listing(table.row_names(breaking[:5]), len(breaking))
    holding = count(len(table.rows) - len(breaking), "row")
    return f"{rule} fails in {names}, and holds in the other {holding}."
