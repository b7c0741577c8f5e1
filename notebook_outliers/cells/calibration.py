"""What a table's own findings say about how far to believe each of them."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .._numeric.arrays import Floats
from ..findings import Finding
from .numbers.blame import Blame
from .numbers.blocks import TableModel
from .numbers.knobs import K
from .numbers.model import ERROR_SHARE


def misfit_discounts(blamed: Blame, model: TableModel, n_columns: int) -> Floats:
    """Return the log odds to take off in each column.

    Far more suspects than errors could explain are exceptions, which the model fits badly.
    """
    suspects = blamed.suspects[blamed.suspects["log_odds"] > 0]
    expected = K.dmin + len(blamed.log_odds) * max(K.dshare, 2 * model.wild_share)
    counts = np.bincount(suspects["column"], minlength=n_columns)
    return K.disc * np.log(np.maximum(counts / expected, 1))


def prior_shift(blamed: Blame, findings: Sequence[Finding]) -> float:
    """Return the log odds to add throughout, which is below 0 in a table that shows few errors.

    So a long clean table, with its many chances of a rare value, is as quiet as a short one.
    """
    n_seen = special.expit(blamed.log_odds[blamed.log_odds > 0] - 3).sum()
    n_seen += sum(finding.flags and finding.score > 1 for finding in findings)
    n_due = K.due * ERROR_SHARE * len(blamed.log_odds)
    return K.pw * float(np.log(min((n_seen + K.seen0) / (n_due + K.seen1), 1))) - K.cut


def shifted(blamed: Blame, by_column: Floats, throughout: float = 0.0) -> Blame:
    """Add log odds to each suspect, and to each row as to its first suspect."""
    suspects, log_odds = blamed.suspects.copy(), blamed.log_odds + throughout
    rows, firsts = np.unique(suspects["row"], return_index=True)
    log_odds[rows] += by_column[suspects["column"][firsts]]
    moved = suspects["log_odds"] + by_column[suspects["column"]] + throughout
    suspects["log_odds"] = np.minimum(moved, log_odds[suspects["row"]])
    return Blame(log_odds, suspects)
