"""How a column spells its dates, so that a corrected one looks like the others."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from .._numeric.arrays import Floats

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")


class DateStyle:
    """The format that gives most of these `cells` again from their `days` since 1970."""

    def __init__(self, cells: list[str], days: Floats) -> None:
        self._format = _find_format(cells, days)

    def write(self, moment: pd.Timestamp) -> str:
        if self._format is None:
            return str(moment).removesuffix(" 00:00:00")
        spelling, padded = self._format
        if moment != moment.normalize() and "%M" not in spelling:
            spelling += " %H:%M:%S"
        return _spelled_date(moment, spelling, padded)


def _find_format(cells: list[str], days: Floats) -> tuple[str, bool] | None:
    known = np.flatnonzero(np.abs(days) < 100_000)
    moments = pd.to_datetime(days[known], unit="D").round("s")
    cells = [cells[at].strip() for at in known]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        guesses = {guess_datetime_format(c, first) for c in cells[:9] for first in (True, False)}
    # pandas makes no guess at a year of two digits.
    orders = ("%d {0} %m {0} %y", "%m {0} %d {0} %y", "%d {0} %b {0} %y")
    guesses |= {order.replace(" ", "").format(between) for order in orders for between in "./- "}
    hits = {
        (spelling, padded): sum(
            _spelled_date(moment, spelling, padded) == cell
            for moment, cell in zip(moments[:40], cells, strict=False)
        )
        for spelling in sorted(filter(None, guesses))
        for padded in (True, False)
    }
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] else None


def _spelled_date(moment: pd.Timestamp, spelling: str, padded: bool) -> str:
    if not padded:
        spelling = spelling.replace("%d", str(moment.day)).replace("%m", str(moment.month))
    return str(moment.strftime(spelling))
