"""The review file, written and read. docs/review-format.md describes it."""

import base64
import io
import json
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..messages.remedies import Refusal, Remedy
from .digests import DIGEST_BYTES, Digests
from .entries import BLANK, DECISIONS, Correction, Entry
from .fingerprint import RowRecords, TableRecord

FORMAT = "notebook-outliers-review"
VERSION = 2
# The decisions come last, so that more can be added without writing the others again.
END = b"\n ]\n}\n"
# From this many decisions on, a file is added to instead of being written again.
LONG_REVIEW = 200

_CELL_LETTERS = DIGEST_BYTES * 4 // 3
_TAGGED = {"date": pd.Timestamp, "duration": pd.Timedelta, "number": float}
_REQUIRED = object()
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class Document(NamedTuple):
    """A file of the present version. The first of its `parts` is the table it was saved on."""

    parts: list[RowRecords]
    settings: dict[str, Any]


class FirstVersion(NamedTuple):
    """A file of version 1, which knows its rows by position alone."""

    table: dict[str, Any]
    entries: dict[int, Entry]


def written(
    blocks: Iterable[RowRecords],
    sample: RowRecords,
    unmatched: Iterable[RowRecords],
    settings: Mapping[str, Any],
) -> bytes:
    """Return the file, with a line for each row. The rows come in blocks, to spare memory."""
    file = io.BytesIO()

    def put(text: str) -> None:
        file.write(_as_bytes(text))

    def put_part(blocks: Iterable[RowRecords], sample: RowRecords) -> None:
        put(f' "table": {_encode(asdict(sample.table))},\n')
        put(f' "sample": [{", ".join(_lines(sample))}],\n "decisions": [')
        comma = ""
        for block in blocks:
            for line in _lines(block):
                put(f"{comma}\n  {line}")
                comma = ","
        file.write(END)

    put(f'{{\n "format": "{FORMAT}",\n "version": {VERSION},\n "settings": {_encode(settings)},\n')
    put(' "unmatched": [')
    for n, part in enumerate(unmatched):
        held = np.array([entry != BLANK for entry in part.entries])
        put(", {\n" if n else "{\n")
        put_part([part.take(np.flatnonzero(held))], part.take(np.flatnonzero(~held)))
    put("],\n")
    put_part(blocks, sample)
    return file.getvalue()


def further_lines(rows: RowRecords) -> bytes:
    """Return what adds these rows to a file that has decisions, if it goes in before the `END`."""
    return _as_bytes("".join(f",\n  {line}" for line in _lines(rows)))


def _as_bytes(text: str) -> bytes:
    # A lone surrogate in a note becomes the escape that JSON has for it.
    return text.encode(errors="backslashreplace")


def _lines(rows: RowRecords) -> Iterator[str]:
    octets = rows.cells.astype(">u8").view(np.uint8).reshape(-1, 8)[:, -DIGEST_BYTES:]
    letters = base64.b64encode(octets.tobytes()).decode()
    width = _CELL_LETTERS * len(rows.table.columns)
    said = {id(entry): entry for entry in rows.entries}
    # Rows that were decided together share one entry, which is written once.
    texts = {key: _entry_fields(entry) for key, entry in said.items()}
    facts = zip(rows.positions.tolist(), rows.twins.tolist(), rows.shares_key.tolist(), strict=True)
    for row, (position, twins, shares_key) in enumerate(facts):
        text = texts[id(rows.entries[row])]
        text = text and f', "row": {_encode(rows.names[row])}, {text}'
        text += f', "twins": {twins}' * (twins > 1) + ', "shares_key": true' * shares_key
        cells = letters[row * width : (row + 1) * width]
        yield f'{{"position": {position}{text}, "cells": "{cells}"}}'


def _entry_fields(entry: Entry) -> str:
    fields = entry._asdict() | {"corrections": list(map(_correction_fields, entry.corrections))}
    return _encode({name: value for name, value in fields.items() if value})[1:-1]


def _correction_fields(correction: Correction) -> dict[str, Any]:
    column, old, new, note, superseded = correction
    optional = {"note": note, "superseded": superseded}
    fields = {"column": column, "old": _tagged(old), "new": _tagged(new)}
    return fields | {name: value for name, value in optional.items() if value}


def _tagged(value: Any) -> Any:
    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return {"date" if isinstance(value, pd.Timestamp) else "duration": value.isoformat()}
    return {"number": str(value)} if isinstance(value, float) and math.isinf(value) else value


class _Damage(Exception):
    """Says what is wrong, as the end of a sentence."""


def parsed(content: bytes) -> Document | FirstVersion:
    """Read a file of any version, or say plainly what is wrong with it."""
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() not in content[:200]:
            raise Refusal("This is not a saved review: it is not JSON.") from None
        if (document := _without_last_line(content)) is None:
            raise _damaged(f"it is cut short or is no longer JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Refusal(f'This is not a saved review: its "format" is not "{FORMAT}".')
    try:
        version = _field(document, "version", int)
        if version > VERSION:
            raise Refusal(
                f"This review has format version {version}, and this release reads up to "
                f"version {VERSION}.",
                Remedy("upgrade notebook-outliers"),
            )
        if version == 1:
            return _first_version(document)
        parts = [_part(part) for part in [document, *_field(document, "unmatched", list, [])]]
        return Document(parts, _field(document, "settings", dict, {}))
    except _Damage as damage:
        raise _damaged(str(damage)) from None


def _without_last_line(content: bytes) -> Any:
    """Return a long review whose end is torn, as a power cut leaves it while a line is added."""
    if content.endswith(END):
        return None
    try:
        document = json.loads(content[: content.rindex(b'"}') + 2] + END)
        n_lines = len(document["decisions"])
    except (ValueError, RecursionError, KeyError, TypeError):
        return None
    if n_lines < LONG_REVIEW:
        return None
    warnings.warn(
        f"This review is cut short. Its first {n_lines:,} decisions were read, and any later "
        "ones are lost.",
        stacklevel=4,
    )
    return document


def _damaged(how: str) -> Refusal:
    return Refusal(f"This review is damaged: {how}.", Remedy("mend it, or load an earlier copy"))


def _field(holder: Any, name: str, kind: type, default: Any = _REQUIRED) -> Any:
    if not isinstance(holder, dict):
        raise _Damage(f'{_quoted(holder)} stands where an object with "{name}" should')
    if (value := holder.get(name)) is None:
        if default is _REQUIRED:
            raise _Damage(f'"{name}" is missing')
        return default
    if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**62):
        raise _Damage(f'"{name}" cannot be {_quoted(value)}')
    return value


def _quoted(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:39] + "…"


def _choice(holder: Any, name: str, choices: Sequence[str]) -> str:
    if (value := _field(holder, name, str, "")) and value not in choices:
        raise _Damage(f'"{name}" is {_quoted(value)}, and not one of {", ".join(choices)}')
    return value


def _position(line: Any, n_rows: int) -> int:
    if (position := _field(line, "position", int)) >= n_rows:
        raise _Damage(f"position {position:,} is beyond its {n_rows:,} rows")
    return position


def _column_names(table: Any) -> list[str]:
    names = _field(table, "columns", list)
    if not names or not all(isinstance(name, str) for name in names):
        raise _Damage(f'"columns" cannot be {_quoted(names)}')
    return names


def _first_version(document: dict[str, Any]) -> FirstVersion:
    table = _field(document, "table", dict)
    n_rows = _field(table, "rows", int)
    entries = {
        _position(line, n_rows): Entry(
            _choice(line, "decision", DECISIONS), str(line.get("note") or "")
        )
        for line in _field(document, "decisions", list)
    }
    about = {
        "rows": n_rows,
        "columns": _column_names(table),
        "sha256": _field(table, "sha256", str),
    }
    return FirstVersion(about, entries)


def _part(part: Any) -> RowRecords:
    about = _field(part, "table", dict)
    columns = _column_names(about)
    table = TableRecord(
        _field(about, "rows", int),
        tuple(columns),
        _choice(about, "key", columns) or None,
        _field(about, "counting", bool, False),
        _field(about, "sha256", str),
    )
    # The last line for a row is the one that counts.
    listed = _field(part, "sample", list, []) + _field(part, "decisions", list)
    by_position = {_position(line, table.rows): line for line in listed}
    if not by_position:
        raise _Damage("it lists no rows")
    positions = sorted(by_position)
    lines = [by_position[position] for position in positions]
    return RowRecords(
        table,
        np.array(positions, dtype=np.intp),
        _digests([_field(line, "cells", str) for line in lines], len(columns)),
        np.array([_field(line, "twins", int, 1) for line in lines], dtype=np.intp),
        np.array([_field(line, "shares_key", bool, False) for line in lines], dtype=bool),
        [_entry(line) for line in lines],
        [_field(line, "row", str, "") for line in lines],
    )


def _digests(texts: list[str], n_columns: int) -> Digests:
    octets = np.zeros((len(texts) * n_columns, 8), dtype=np.uint8)
    try:
        if any(len(text) != _CELL_LETTERS * n_columns for text in texts):
            raise ValueError
        given = np.frombuffer(base64.b64decode("".join(texts), validate=True), np.uint8)
        octets[:, -DIGEST_BYTES:] = given.reshape(len(octets), DIGEST_BYTES)
    except ValueError:
        raise _Damage('the "cells" of a row are not one digest for each column') from None
    return octets.view(">u8").astype(np.uint64).reshape(len(texts), n_columns)


def _entry(line: dict[str, Any]) -> Entry:
    entry = Entry(
        _choice(line, "decision", DECISIONS),
        _field(line, "note", str, ""),
        group=_choice(line, "group", ("flag", "keep")),
        changed=_field(line, "changed", bool, False),
    )
    for fields in _field(line, "corrections", list, []):
        correction = Correction(
            _field(fields, "column", str),
            _value(fields.get("old")),
            _value(fields.get("new")),
            _field(fields, "note", str, ""),
            _field(fields, "superseded", bool, False),
        )
        entry = entry.with_correction(correction)
    return entry


def _value(saved: Any) -> Any:
    if not isinstance(saved, dict | list):
        return None if saved != saved else saved
    try:
        ((tag, text),) = dict(saved).items()
        return _TAGGED[tag](text)
    except (ValueError, KeyError, TypeError, OverflowError):
        raise _Damage(f"a cell cannot hold {_quoted(saved)}") from None
