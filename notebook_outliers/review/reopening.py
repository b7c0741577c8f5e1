"""Read a review's file of data as it was read when the decisions were made."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..messages.remedies import Refusal
from ..reading import TableFile, with_options
from ..reading.files import OPTIONS
from ..reading.saving import Destination
from ..reading.sources import local_path
from ..tables import Table, prepare
from . import document, version_1
from .document import Document, FirstVersion
from .plain_data import plain


def file_settings(table: Table) -> dict[str, Any]:
    """Return the name of the table's file and the options that it needs, if it has a file."""
    if table.saved is None:
        return {}
    sheet = {"sheet": table.saved.sheet} if table.saved.sheet else {}
    options = {**table.saved.file.options, **sheet}
    return plain({"file": table.saved.file.file_name, "reading": options})


def as_then_opened(data: Any, saved: Document | FirstVersion) -> Any:
    """Return `data`, or if it is a file, the same with the options that the review recalls."""
    if not isinstance(data, str | os.PathLike | TableFile):
        return data
    file = with_options(data)
    if isinstance(saved, FirstVersion):
        if len(file.preview().sheets) < 2:
            return file
        table = prepare(file)
        return (version_1.on_its_sheet(saved.table, table) or table).origin
    recalled = with_saved_options(file, saved.settings.get("reading"))
    if recalled == file:
        return file
    if saved.settings.get("file") == file.file_name:
        # Next month's workbook may have the name of this one, and other sheets.
        is_gone = recalled.sheet != file.sheet and not _has_its_sheet(recalled)
        return replace(recalled, sheet=None) if is_gone else recalled
    # A copy under another name needs those options too. The cleaned file has a layout of its own.
    with suppress(Refusal):
        if set(recalled.read().columns) == set(saved.parts[0].table.columns):
            return recalled
    return file


def _has_its_sheet(file: TableFile) -> bool:
    try:
        return bool(file.preview().sheets)
    except Refusal:
        return False


def with_saved_options(file: TableFile, saved: Any) -> TableFile:
    """Return the file with saved reading options, where it has none of its own."""
    options = saved if isinstance(saved, dict) else {}
    known = {name: options[name] for name in OPTIONS if isinstance(options.get(name), str | int)}
    return replace(file, **{**known, **file.options})


def as_reviewed(data: Any, review: Destination) -> Any:
    """Return a `TableFile` as the review at a path recalls it. That need not exist yet."""
    path = local_path(review)
    if not (isinstance(data, TableFile) and path.is_file() and (content := path.read_bytes())):
        return data
    return as_then_opened(data, document.parsed(content))


def for_its_sheet(review: Destination, table: Table) -> Path:
    """Return the review's path, or one beside it if that is of another sheet of this workbook.

    Sheets of one month each may share their keys, and must still not share their decisions.
    """
    path, saved = local_path(review), table.saved
    if not (saved and saved.sheet and path.is_file() and path.stat().st_size):
        return path
    settings = saved_settings(path)
    reading = settings.get("reading")
    sheet = reading.get("sheet") if isinstance(reading, dict) else None
    is_sibling = settings.get("file") == saved.file.file_name and sheet in saved.sheets
    if not is_sibling or sheet == saved.sheet:
        return path
    return beside(path, saved.sheet)


def beside(review: Path, tag: str) -> Path:
    """Return "sales-TAG.review.json" for "sales.review.json"."""
    stem = review.stem.removesuffix(".review")
    return review.with_name("-".join([stem, *re.findall(r"\w+", tag)]) + review.name[len(stem) :])


def saved_settings(review: Destination) -> dict[str, Any]:
    """Return the settings in a review file, whatever table it was made on."""
    saved = document.parsed(local_path(review).read_bytes())
    return saved.settings if isinstance(saved, Document) else {}
