"""Run a lab's source as a student with a given ID would."""

import ipywidgets

from notebook_outliers.course.desk import classroom
from notebook_outliers.course.progress import LABS
from tools.rebuild_notebooks import SOURCES, edition, notebook_from

LAB_OF = {task.name: lab for lab, tasks in LABS.items() for task in tasks}


def solve(lab, student, audience="solution"):
    """Return the notebook's variables, with its widgets closed."""
    classroom.cache_clear()
    (source,) = (path for path in SOURCES if path.stem.endswith(lab))
    text = edition(source.read_text("utf-8"), audience).replace('"guest"', repr(student))
    variables = {}
    for cell in notebook_from(text).cells:
        if cell.cell_type == "code":
            exec(cell.source, variables)
    for value in variables.values():
        if isinstance(value, ipywidgets.Widget):
            value.close()
    return variables
