"""Options completed by the settings that a review was made under."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..messages.remedies import Refusal, Remedy
from .analysis import Analysis
from .files import existing_file

# What holds for any table of a kind. The rest of a review's settings are about its own file.
_TRANSFERABLE = (
    *("detector", "columns", "exclude", "roles", "cells"),
    *("by", "ranges", "missing", "reference", "reference_reading", "unsaved_reference"),
)


def settings_in(review_file: str, *, same_table: bool) -> dict[str, Any]:
    """Return a review's settings, or only those that carry over to another table.

    How the same table's file is read is for `as_reviewed` to say.
    """
    from ..review import saved_settings

    settings = saved_settings(existing_file(review_file))
    for name in ("reading", "reference_reading"):
        if not isinstance(settings.setdefault(name, {}), dict | None):
            raise Refusal(f'This review is damaged: "{name}" in its settings is not an object.')
        settings[name] = settings[name] or {}
    # A scheduled job seldom runs in the folder of the notebook that named the reference.
    if isinstance(reference := settings.get("reference"), str) and not Path(reference).exists():
        beside = Path(review_file).parent / reference
        settings["reference"] = str(beside) if beside.exists() else reference
    if same_table:
        return settings | {"reading": {}}
    reading = {name: value for name, value in settings["reading"].items() if name != "sheet"}
    return {name: settings[name] for name in _TRANSFERABLE if name in settings} | {
        "reading": reading
    }


def with_saved_files(analysis: Analysis, settings: Mapping[str, Any]) -> Analysis:
    """Add the saved reference and reading options, wherever the user gave none."""
    saved = settings.get("reading", {})
    analysis = replace(analysis, reading=saved | analysis.reading)
    if analysis.reference is not None:
        return replace(analysis, reference_reading=saved | analysis.reference_reading)
    if settings.get("unsaved_reference") is True:
        raise Refusal(
            "The review was made against a reference that has no file name.",
            Remedy("to name the file of that table", "reference"),
        )
    reading = settings.get("reference_reading", {})
    return replace(analysis, reference=settings.get("reference"), reference_reading=reading)


def completed(
    data: Any, analysis: Analysis, settings: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Return the table and the keywords for `detect` or `explore`. Options outrank settings."""
    from ..review import usable
    from ..tables import prepare

    saved, given = usable(settings), analysis.naming(data).arguments()
    choices = {name: saved.pop(name) for name in ("exclude", "roles") if name in saved}
    arguments = saved | given
    for name in {"ranges", "missing"} & saved.keys() & given.keys():
        arguments[name] = saved[name] | given[name]
    if "detector" in saved and analysis.detector in (None, type(saved["detector"]).__name__):
        arguments["detector"] = saved["detector"].set_params(**analysis.parameters)
    if choices and "columns" not in given:
        # With a reference, that is the table which says what each column is.
        if "reference" in arguments:
            arguments["reference"] = prepare(
                arguments["reference"], saved.get("columns"), **choices
            )
        else:
            data = prepare(data, saved.get("columns"), **choices)
        arguments.pop("columns", None)
    return data, arguments
