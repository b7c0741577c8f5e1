"""Write a file so that it is either whole or untouched."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from .sources import local_path

Destination = str | os.PathLike[str]


def deliver(content: bytes | Iterable[bytes], path: Destination | None) -> bytes | None:
    """Write `content`, whole or in pieces, to `path`, or return it where there is no path."""
    pieces = [content] if isinstance(content, bytes) else content
    if path is None:
        return b"".join(pieces)
    target = local_path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target.name}: there is no folder {target.parent}.")
    try:
        _write(pieces, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    return None


def _write(pieces: Iterable[bytes], target: Path) -> None:
    if target.exists():
        # A rename asks only the folder's leave, and would replace a file that was protected.
        if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "It is read-only. Save under another name")
        if not target.is_file():
            target.write_bytes(b"".join(pieces))
            return
    # A rename is atomic only within one file system, so the draft sits beside its target.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def insert_before_end(content: bytes, end: bytes, path: Path) -> None:
    """Put `content` before the `end` that a file has, in one write that a failure takes back."""
    try:
        with path.open("r+b", buffering=0) as file:
            at = file.seek(-len(end), os.SEEK_END)
            try:
                # A disk that is filling up takes only a part, and says nothing.
                if file.write(content + end) < len(content + end):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                os.fsync(file.fileno())
            except BaseException:
                file.seek(at)
                file.write(end)
                file.truncate()
                raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
