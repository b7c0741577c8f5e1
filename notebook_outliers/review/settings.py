"""The settings that a review is made under, as plain data. Nothing in them is ever evaluated."""

import inspect
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from .._numeric.arrays import Ints
from ..assessment import Assessment
from ..cluster import PAM
from ..covariance import MCD, OGK, Classical
from ..detectors.consensus import Consensus
from ..detectors.mahalanobis import ClusterMahalanobis
from ..detectors.threshold_graph import GeneticSearch, ThresholdGraph
from ..messages.remedies import Refusal, Remedy
from ..reading import TableFile
from ..tables import Table, by_column_name, column_names
from .plain_data import plain

_DETECTORS = (ClusterMahalanobis, ThresholdGraph, Consensus)
# A file can name these classes and no others.
_CLASSES = {kind.__name__: kind for kind in (*_DETECTORS, GeneticSearch, PAM, MCD, OGK, Classical)}
_BY_COLUMN = ("roles", "ranges", "missing")
_LISTS = ("columns", "exclude", "by")


def settings_of(report: Assessment, detector: Any) -> dict[str, Any]:
    """Return what a report's verdicts depend on. None stands for what no file can hold."""
    options, table = report.options, report.table
    settings = {
        "detector": _described(detector),
        "columns": table.choices.columns,
        "exclude": table.choices.exclude,
        "roles": table.choices.roles,
        "cells": options.cells,
        "by": column_names(table.source, options.by),
        "ranges": by_column_name(table.source, options.ranges),
        "missing": by_column_name(table.source, options.missing or table.choices.missing),
        **_reference_settings(options.reference),
    }
    return dict.fromkeys(settings) | plain(settings)


def _reference_settings(reference: Any) -> dict[str, Any]:
    """A reference with no path cannot be saved, and whoever loads the review should know that."""
    file = reference.table if isinstance(reference, Assessment) else reference
    file = file.origin if isinstance(file, Table) else file
    file = TableFile(file) if isinstance(file, str | PathLike) else file
    if isinstance(file, TableFile) and not file.is_upload:
        return {
            "reference": file.path,
            "reference_reading": file.options,
            "unsaved_reference": False,
        }
    return {"reference": None, "reference_reading": {}, "unsaved_reference": reference is not None}


def _described(thing: Any) -> Any:
    """Give the name and changed parameters of a known class, and anything else as it is."""
    if type(thing) not in _CLASSES.values():
        return thing
    parameters = {}
    for name, parameter in inspect.signature(type(thing)).parameters.items():
        # A review holds the rows of a group, whose number means nothing to another fit.
        if name != "group_verdicts" and repr(value := getattr(thing, name)) != repr(
            parameter.default
        ):
            parameters[name] = _described(value)
    return {"name": type(thing).__name__, "parameters": parameters}


def usable(settings: Mapping[str, Any], columns: list[str] | None = None) -> dict[str, Any]:
    """Return saved settings as arguments, with `detector` built, and without those left unset.

    `columns`, `exclude` and `roles` are for `prepare`, and the rest for `detect`. Given a table's
    `columns`, whatever was said of others is left out.
    """
    try:
        found = {name: settings.get(name) for name in (*_LISTS, *_BY_COLUMN, "reference")}
        for name in _LISTS:
            found[name] = [n for n in found[name] or () if columns is None or n in columns]
        for name in _BY_COLUMN:
            said = dict(found[name] or {})
            found[name] = {n: v for n, v in said.items() if columns is None or n in columns}
        found["detector"] = _built(settings.get("detector"))
        if not isinstance(found["detector"], (*_DETECTORS, type(None))):
            raise TypeError("the detector is none of ours")
        if not isinstance(found["reference"], str | None):
            raise TypeError("the reference is not a path")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise Refusal(
            f"This review is damaged: its settings cannot be used ({error}).",
            Remedy('mend them, or remove "settings" from the file'),
        ) from None
    cells = {"cells": settings["cells"]} if isinstance(settings.get("cells"), bool) else {}
    return {name: value for name, value in found.items() if value not in (None, [], {})} | cells


def _built(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    parameters = {name: _built(value) for name, value in saved["parameters"].items()}
    return _CLASSES[saved["name"]](**parameters)


def judged_groups(report: Assessment) -> dict[str, Ints]:
    """Return the rows of the groups that a person chose to "flag", and to "keep".

    A row that is flagged within a kept group is an outlier of its own, and is in neither.
    """
    verdicts, groups = getattr(report.recipe, "group_verdicts", None), report.result.groups
    if not verdicts or groups is None:
        return {}
    flag, keep = (
        np.isin(groups.labels, [number for number, v in verdicts.items() if v == flagged])
        for flagged in (True, False)
    )
    return {"flag": np.flatnonzero(flag), "keep": np.flatnonzero(keep & ~report.is_outlier)}
