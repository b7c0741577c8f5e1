"""Write a file so that it is either whole or untouched."""

import os
import shutil
import uuid

from .sources import local_path

Destination = str | os.PathLike[str]


def deliver(content: bytes, path: Destination | None) -> bytes | None:
    """Write `content` to `path`, or return it where there is no path."""
    if path is None:
        return content
    target = local_path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target.name}: there is no folder {target.parent}.")
    # A rename is atomic only within one file system, so the draft sits beside its target.
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return None
