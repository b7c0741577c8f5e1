"""The way from a table to its assessment: cell checks, detector, findings."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..detectors import adapters
from ..detectors.result import DetectorResult
from ..detectors.shared_work import SharedWork
from ..messages.remedies import Refusal, Remedy
from ..messages.wording import listing
from ..tables import Table
from .assessment import Assessment, Seen
from .found import Found
from .groups import group_finding
from .lone_rows import LoneRows
from .options import Options
from .yardstick import Yardstick


def assess(table: Table, detector: Any, shared: SharedWork, options: Options) -> Assessment:
    """Fit a copy of `detector` to a prepared table, and gather the findings."""
    recipe = adapters.fresh_detector(detector)
    fitted = clone(recipe, safe=False)
    seen = shared.get(("seen", table), lambda: _complete_rows(table))
    if len(seen.positions) == 0:
        raise Refusal(
            f"No row has a number in each of {listing(table.columns)}.",
            Remedy("to measure fewer", "columns"),
        )
    result = adapters.fit_result(fitted, _named(seen, table), shared)
    return _conclude(table, fitted, recipe, options, result, seen, None)


def assess_like(table: Table, model: Assessment) -> Assessment:
    """Judge further rows by the fit of `model`."""
    seen = _complete_rows(table)
    result = DetectorResult(np.zeros(0), np.zeros(0, dtype=bool), np.zeros(0, dtype=np.intp))
    if len(seen.positions):
        result = adapters.judge_new_rows(model.detector, _named(seen, table))
    return _conclude(
        table, model.detector, model.recipe, model.options, result, seen, model.yardstick
    )


def _named(seen: Seen, table: Table) -> pd.DataFrame:
    return pd.DataFrame(seen.matrix, columns=list(table.columns), copy=False)


def _complete_rows(table: Table) -> Seen:
    positions = np.flatnonzero(~np.isnan(table.matrix).any(axis=1))
    return Seen(positions, table.matrix[positions] if len(positions) < len(table) else table.matrix)


def _conclude(
    table: Table,
    fitted: Any,
    recipe: Any,
    options: Options,
    result: DetectorResult,
    seen: Seen,
    yardstick: Yardstick | None,
) -> Assessment:
    result = result.at_positions(seen.positions, len(table))
    ordinary = ~result.is_outlier & ~np.isnan(result.scores)
    lone, listed = result.is_outlier.copy(), []
    if yardstick is None and (groups := result.groups):
        for number in np.flatnonzero(groups.flagged).tolist():
            members = np.flatnonzero((groups.labels == number) & result.is_outlier)
            if len(members) > 1:
                score = float(np.median(result.scores[members]))
                listed.append(group_finding(table, number, members, ordinary, score, True))
                lone[members] = False
    yardstick = yardstick or Yardstick(table, ordinary, result.nearest_cluster)
    found = Found(listed, LoneRows(table, np.flatnonzero(lone), result.scores[lone], yardstick))
    return Assessment(
        *(table, fitted, recipe, options, result.scores, result.is_outlier),
        *(found, result, seen, yardstick),
    )
