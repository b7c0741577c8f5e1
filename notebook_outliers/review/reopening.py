"""Read a review's file of data as it was read when the decisions were made."""

import os
from typing import Any

from ..reading import TableFile, with_options
from ..reading.files import OPTIONS
from ..tables import Table, prepare
from . import version_1
from .document import Document, FirstVersion


def file_settings(table: Table) -> dict[str, Any]:
    """Return the name of the table's file and the options that it needs, if it has a file."""
    if table.saved is None:
        return {}
    sheet = {"sheet": table.saved.sheet} if table.saved.sheet else {}
    options = {**table.saved.file.options, **sheet}
    plain = {name: v if isinstance(v, str) else int(v) for name, v in options.items()}  # type: ignore[call-overload]
    return {"file": table.saved.file.file_name, "reading": plain}


def as_then_opened(data: Any, saved: Document | FirstVersion) -> Any:
    """Return `data`, or if it is a file, the same with the options that the review recalls."""
    if not isinstance(data, str | os.PathLike | TableFile):
        return data
    file = with_options(data)
    if isinstance(saved, FirstVersion):
        table = prepare(file)
        return version_1.on_its_sheet(saved.table, table) or table
    options = saved.settings.get("reading")
    # Another file, such as the cleaned one, has a layout of its own.
    if saved.settings.get("file") != file.file_name or not isinstance(options, dict):
        return file
    recalled = {name: options[name] for name in OPTIONS if isinstance(options.get(name), str | int)}
    return with_options(file, **(recalled | file.options))
