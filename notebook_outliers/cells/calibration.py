"""What a table's own findings say about how far to believe each of them."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .._numeric.arrays import Floats
from ..findings import Finding
from .numbers.blame import VALUE, Blame
from .numbers.blocks import TableModel
from .numbers.model import ERROR_SHARE

# Errors explain this many suspects in a column, and this share of its rows more.
_FEW_ERRORS, _COLUMN_SHARE = 3, 0.003
# Past that, the odds fall as this power of the excess.
_STEEPNESS = 2.5
# The log odds at which a row counts as half an error seen.
_BEYOND_DOUBT = 4.0
# A table that shows no error is taken to show this many.
_BENEFIT_OF_DOUBT = 0.1
# A false flag costs a reader more than a doubtful cell that is left in the ranking.
_CAUTION = 0.5


def misfit_discounts(blamed: Blame, model: TableModel, n_columns: int) -> Floats:
    """Return the log odds to take off in each column.

    Far more suspects than errors could explain are exceptions, which the model fits badly.
    """
    suspects = blamed.suspects[blamed.suspects["log_odds"] > 0]
    expected = _FEW_ERRORS + len(blamed.log_odds) * max(_COLUMN_SHARE, 2 * model.wild_share)
    counts = np.bincount(suspects["column"], minlength=n_columns)
    return _STEEPNESS * np.log(np.maximum(counts / expected, 1))


def prior_shift(blamed: Blame, findings: Sequence[Finding]) -> float:
    """Return the log odds to add throughout, which is below 0 in a table that shows few errors.

    So a long clean table, with its many chances of a rare value, is as quiet as a short one.
    """
    n_seen = special.expit(blamed.log_odds[blamed.log_odds > 0] - _BEYOND_DOUBT).sum()
    n_seen += sum(finding.flags and finding.score > 1 for finding in findings)
    n_due = ERROR_SHARE * len(blamed.log_odds) / 3
    return float(np.log(min((n_seen + _BENEFIT_OF_DOUBT) / (n_due + 1), 1))) - _CAUTION


def discounted(blamed: Blame, by_column: Floats, matrix: Floats) -> Blame:
    """Take log odds off each suspect, and off each row as off its first suspect.

    Errors seldom repeat, so suspects that hold the very same value are discounted too.
    """
    suspects, log_odds = blamed.suspects.copy(), blamed.log_odds.copy()
    cells = suspects["column"] + 1j * matrix[suspects["row"], suspects["column"]]
    twins = np.unique(cells, return_inverse=True)[1]
    n_twins = np.bincount(twins, suspects["log_odds"] > 0)[twins]
    discounts = (
        _STEEPNESS * np.log(np.maximum(n_twins / _FEW_ERRORS, 1)) * (suspects["kind"] == VALUE)
    )
    discounts = np.maximum(discounts, by_column[suspects["column"]])
    rows, firsts = np.unique(suspects["row"], return_index=True)
    log_odds[rows] -= discounts[firsts]
    suspects["log_odds"] = np.minimum(suspects["log_odds"] - discounts, log_odds[suspects["row"]])
    return Blame(log_odds, suspects)
