"""Files that version 0.1.0 saved keep the marks that it gave them."""

import json
from pathlib import Path

from notebook_outliers.course import results

FOLDER = Path(__file__).parents[1] / "data" / "progress-1"
MARKS = json.loads((FOLDER / "marks.json").read_text())


def test_every_answer_keeps_its_mark():
    table = results(FOLDER / "class").set_index("file")
    assert {name: table.loc[f"./{name}", list(MARKS[name])].to_dict() for name in MARKS} == MARKS
