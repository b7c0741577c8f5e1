"""What nbval does not check about the saved notebooks."""

import re
import subprocess
import sys

import nbformat
import pytest

from notebook_outliers.course.progress import LABS
from tools.rebuild_notebooks import FOLDERS, NOTEBOOKS, WIDGET_VIEW, labs

from . import test_try_it_clusters, test_try_it_links, test_try_it_tables
from .student import Tutorial

TUTORIALS = sorted(NOTEBOOKS.glob("*.ipynb"))
FOR_STUDENTS = [*TUTORIALS, *sorted(FOLDERS["student"].glob("*.ipynb"))]
EVERY = [*FOR_STUDENTS, *sorted(FOLDERS["solution"].glob("*.ipynb"))]


def name(path):
    return path.relative_to(NOTEBOOKS).as_posix()


def sources(notebook):
    return [(cell.cell_type, cell.source) for cell in notebook.cells]


def shown(path):
    cells = nbformat.read(path, 4).cells
    return [out.data for cell in cells for out in cell.get("outputs", []) if "data" in out]


def test_the_labs_agree_with_their_source():
    saved = {path: sources(nbformat.read(path, 4)) for path in EVERY if path not in TUTORIALS}
    built = {path: sources(notebook) for path, notebook in labs().items()}
    assert saved == built, "run python -m tools.rebuild_notebooks"


@pytest.mark.parametrize(("audience", "verdict"), [("student", "Not started"), ("solution", "✓")])
def test_each_lab_checks_every_task(audience, verdict):
    for lab, tasks in LABS.items():
        (path,) = FOLDERS[audience].glob(f"*-{lab}.ipynb")
        assert sum(data.get("text/plain", "").startswith(verdict) for data in shown(path)) == len(
            tasks
        )


@pytest.mark.parametrize("path", EVERY, ids=name)
def test_a_saved_notebook_was_run_and_reads_without_a_kernel(path):
    # nbval compares nothing in a cell that was saved without being run.
    assert all(cell.get("execution_count", 1) for cell in nbformat.read(path, 4).cells)
    assert path.stem == "index" or any("image/png" in data for data in shown(path))
    assert not any(WIDGET_VIEW in data for data in shown(path))
    assert path.stat().st_size < 250_000


@pytest.mark.parametrize("path", FOR_STUDENTS, ids=name)
def test_links_lead_to_notebooks_that_students_have(path):
    prose = [text for kind, text in sources(nbformat.read(path, 4)) if kind == "markdown"]
    targets = {(path.parent / to).resolve() for to in re.findall(r"\]\((.+?)\)", "\n".join(prose))}
    available = {other.resolve() for other in FOR_STUDENTS if other != path}
    assert targets == available if path.stem == "index" else targets <= available


def test_every_try_it_has_a_test():
    modules = (test_try_it_clusters, test_try_it_links, test_try_it_tables)
    tests = [test for module in modules for test in vars(module).values()]
    tried = [test.tries for test in tests if isinstance(getattr(test, "tries", None), tuple)]
    untried = [
        text
        for number in range(1, len(TUTORIALS))
        for text in Tutorial(number).try_its()
        if not any(number == its and words in text for its, words in tried)
    ]
    assert untried == []


def test_nbval_fails_when_a_detector_changes_its_result(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "05-transitive-links.ipynb", 4)
    lenient = """
        from notebook_outliers.detectors.base import Detector
        record = Detector._record_verdicts
        Detector._record_verdicts = lambda self, scores, *rest: record(self, scores / 2, *rest)
    """
    notebook.cells = [nbformat.v4.new_code_cell(lenient.lstrip("\n")), *notebook.cells[:3]]
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Cell outputs differ" in run.stdout
    assert "1 failed, 1 passed" in run.stdout
