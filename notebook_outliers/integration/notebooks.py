"""The notebooks that users are handed: a new explorer, and copies of the tutorials.

The Jupyter server imports this module, so it must not load pandas or the detectors.
"""

import itertools
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from .files import create
from .options import METHODS, Request

TUTORIALS_FOLDER = "outlier-tutorials"
INDEX = "index.ipynb"
QUICK_START = "01-quick-start.ipynb"
# The wheel takes the same patterns in pyproject.toml. They leave out the labs' solutions.
_FOR_STUDENTS = ("*.ipynb", "labs/*.ipynb")
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_FOLLOW_UP = """# The flagged rows as a DataFrame, for the settings above.
explorer.report.outliers()"""


class Opening(NamedTuple):
    """A notebook to open, and the source of the code cells to run in it at once."""

    path: Path
    code: list[str]


def explorer_code(file: str | None, request: Request) -> str:
    """Return a cell that shows the explorer. Every name from the user is written as a literal."""
    imports, arguments = ["import notebook_outliers as nbo"], []
    if file is not None:
        source = repr(file)
        if request.reading:
            imports.append("from notebook_outliers.tables import TableFile")
            source = _call("TableFile", [source], dict(request.reading))
        arguments.append(source)
    if request.method != Request.method or request.settings:
        detector = _call(f"nbo.{METHODS[request.method]}", [], request.settings)
        arguments.append(f"detector={detector}")
    call = _call("nbo.explore", arguments, {"columns": request.columns} if request.columns else {})
    return "\n".join([*imports, "", f"explorer = {call}", "explorer"])


def _call(function: str, arguments: list[str], literals: dict[str, Any]) -> str:
    named = [f"{name}={value!r}" for name, value in literals.items()]
    return f"{function}({', '.join([*arguments, *named])})"


def new_explorer(folder: Path, file: str | None = None, request: Request | None = None) -> Opening:
    """Write a notebook that explores `file`, a path from `folder`, under a name that is free."""
    code = explorer_code(file, request or Request())
    cells = map(nbformat.v4.new_code_cell, [code] if file is None else [code, _FOLLOW_UP])
    notebook = nbformat.v4.new_notebook(cells=list(cells), metadata={"kernelspec": _KERNEL})
    content = f"{nbformat.writes(notebook)}\n".encode()
    # Jupyter gives ":" and a leading "." a meaning, and file systems allow a name 255 bytes.
    stem = Path(file or "").stem[:50]
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in stem).split()
    name = "-".join([*words, "outliers"])
    numbers = itertools.count(2)
    path = folder / f"{name}.ipynb"
    while True:
        try:
            create(path, content)
            return Opening(path, [code])
        except FileExistsError:
            path = folder / f"{name}-{next(numbers)}.ipynb"


def originals() -> Path:
    """Return the folder of the tutorials: in the package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    packaged = package / "tutorials"
    return packaged if packaged.is_dir() else package.parent / "notebooks"


def tutorials_folder(working_folder: Path) -> Path:
    """Return where the copies go, which is never inside an earlier set of copies."""
    is_inside = working_folder.name == TUTORIALS_FOLDER
    return working_folder if is_inside else working_folder / TUTORIALS_FOLDER


def copy_tutorials(folder: Path) -> int:
    """Copy the tutorials and student labs that `folder` lacks, and return how many."""
    source, n_copied = originals(), 0
    for original in itertools.chain(*map(source.glob, _FOR_STUDENTS)):
        copy = folder / original.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            create(copy, original.read_bytes())
            n_copied += 1
    return n_copied


def quick_start_code() -> list[str]:
    """Return the code cells of the original quick start, up to its first explorer."""
    cells = nbformat.read(originals() / QUICK_START, as_version=4).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    last = next(number for number, source in enumerate(code) if "explore(" in source)
    return code[: last + 1]
