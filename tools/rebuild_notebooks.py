"""Rebuild the labs from their source, then run and save every notebook.

python -m tools.rebuild_notebooks [part of a notebook's path ...]
"""

import base64
import io
import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SOURCES = sorted((NOTEBOOKS / "source").glob("*.md"))
FOLDERS = {"student": NOTEBOOKS / "labs", "solution": NOTEBOOKS / "solutions"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
_AUDIENCE = re.compile(r"^ *(?:#|<!--) for: (student|solution|both)(?: -->)?\n", re.MULTILINE)
_CODE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def edition(source: str, audience: str) -> str:
    """Return the lines of a lab that are for the "student" or for the "solution"."""
    opening, *rest = _AUDIENCE.split(source)
    parts = zip(rest[::2], rest[1::2], strict=True)
    return opening + "".join(text for reader, text in parts if reader in (audience, "both"))


def notebook_from(markdown: str) -> NotebookNode:
    """Return a notebook with a code cell for each Python block, and a new cell at each heading."""
    cells = []
    for number, part in enumerate(_CODE.split(markdown)):
        if number % 2:
            cells.append(nbformat.v4.new_code_cell(part.strip()))
        else:
            sections = (text.strip() for text in re.split(r"^(?=## )", part, flags=re.MULTILINE))
            cells += [nbformat.v4.new_markdown_cell(text) for text in sections if text]
    return nbformat.v4.new_notebook(cells=cells)


def labs() -> dict[Path, NotebookNode]:
    """Return each generated notebook, not yet run, by its path."""
    return {
        folder / f"{source.stem}.ipynb": notebook_from(edition(source.read_text("utf-8"), audience))
        for source in SOURCES
        for audience, folder in FOLDERS.items()
    }


def run_and_save(notebook: NotebookNode, path: Path) -> None:
    """Run a notebook, and save it with nothing that differs from one run to the next."""
    notebook.metadata = nbformat.from_dict(METADATA)
    client = NotebookClient(
        notebook, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    client.execute(cwd=path.parent)
    notebook.metadata = nbformat.from_dict(METADATA)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        for data in (output.data for output in cell.get("outputs", []) if "data" in output):
            # With this entry a reopened notebook shows "model not found" in place of the picture.
            data.pop(WIDGET_VIEW, None)
            if "image/png" in data:
                data["image/png"] = _with_palette(data["image/png"])
    nbformat.write(notebook, path)


def _with_palette(picture: str) -> str:
    image, buffer = Image.open(io.BytesIO(base64.b64decode(picture))), io.BytesIO()
    image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(
        buffer, "PNG", optimize=True
    )
    return base64.b64encode(buffer.getvalue()).decode()


def main(wanted: list[str]) -> None:
    tutorials = {path: nbformat.read(path, 4) for path in sorted(NOTEBOOKS.glob("*.ipynb"))}
    for path, notebook in (tutorials | labs()).items():
        name = path.relative_to(NOTEBOOKS).as_posix()
        if not wanted or any(part in name for part in wanted):
            run_and_save(notebook, path)
            print(f"{name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
