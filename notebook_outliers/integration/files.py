"""Create files without ever replacing one."""

from pathlib import Path


def create(path: Path, content: bytes) -> None:
    """Write a new file. Raises FileExistsError if the name is taken, even by a broken link."""
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        # Half a file would later pass for the user's own, and be spared.
        path.unlink()
        raise
