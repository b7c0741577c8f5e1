"""Find the files that the user names, and create others without ever replacing one."""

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


def existing_file(text: str) -> str:
    """Return the name of a file that the user gave, or say why it is none."""
    if Path(text).is_dir():
        raise IsADirectoryError(f"{text} is a folder. Name a file in it.")
    if not Path(text).exists():
        raise FileNotFoundError(f"There is no file {Path(text).absolute()}.")
    return text
