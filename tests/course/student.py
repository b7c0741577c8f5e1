"""Read a tutorial as a student does: run its cells, and use the widgets that they show."""

import ast
import re
from contextlib import redirect_stdout
from io import StringIO

import nbformat
import numpy as np
from matplotlib.path import Path as Outline

from tools.rebuild_notebooks import NOTEBOOKS

from ..widgets.user import LiveHtml, mark, on_screen

TRY_IT = "**Try it"


def _flowing(text):
    return re.sub(r"\s+", " ", text.replace("**", ""))


class Tutorial:
    """Each method picks the one cell that holds some words."""

    def __init__(self, number):
        (path,) = NOTEBOOKS.glob(f"{number:02}-*.ipynb")
        self.cells = nbformat.read(path, 4).cells
        self.variables = {}
        self.shown = []
        self.printed = ""

    def __getitem__(self, name):
        return self.variables[name]

    def run(self, words, edit=lambda code: code):
        """Run a code cell, and return what it shows."""
        (code,) = (c.source for c in self.cells if c.cell_type == "code" and words in c.source)
        *statements, last = ast.parse(edit(code)).body
        shows = isinstance(last, ast.Expr)
        with redirect_stdout(StringIO()) as printed:
            body = ast.Module(statements + [last] * (not shows), [])
            exec(compile(body, words, "exec"), self.variables)
            value = compile(ast.Expression(last.value), words, "eval") if shows else "None"
            self.shown.append(eval(value, self.variables))
        self.printed = printed.getvalue()
        return self.shown[-1]

    def says(self, words):
        """Whether the prose makes a claim, so that a test fails when its claim is reworded."""
        prose = (cell.source for cell in self.cells if cell.cell_type == "markdown")
        return any(words in _flowing(text) for text in prose)

    def try_its(self):
        """Return the text of each "Try it", up to the end of its cell."""
        return [_flowing(text) for cell in self.cells for text in cell.source.split(TRY_IT)[1:]]


def choose(root, label, option):
    """Pick an option of a menu by the words on it."""
    menu = next(w for w in on_screen(root) if getattr(w, "description", None) == label)
    menu.label = option


def type_into(root, label, text):
    """Type into the box beside a slider, and press Enter."""
    (box,) = (
        w
        for w in on_screen(root, LiveHtml)
        if f'aria-label="{label}' in w.value and "<input" in w.value
    )
    box._handle_custom_msg({"action": "type", "value": "", "details": {"text": text}}, [])


def drag(playground, index, x, y):
    """Drag a point of the playground, and let it go."""
    for event in ("drag", "drag_end"):
        message = {"event": event, "index": index, "point": {"x": x, "y": y}}
        mark(playground, "points")._handle_custom_msg(message, [])


def is_in_view(root, label):
    """Whether all of a mark lies within the axes."""
    drawn = mark(root, label)
    limits = {axis: (scale.min, scale.max) for axis, scale in drawn.scales.items()}
    return all(
        low <= getattr(drawn, axis).min() <= getattr(drawn, axis).max() <= high
        for axis, (low, high) in limits.items()
    )


def inside_an_ellipse(explorer, x, y):
    """Whether a point lies within any ellipse on the plot."""
    drawn = mark(explorer, "ellipses")
    outlines = np.stack([np.atleast_2d(drawn.x), np.atleast_2d(drawn.y)], axis=-1)
    return any(Outline(outline).contains_point((x, y)) for outline in outlines)


def tries(number, words):
    """Mark a test as the one for the "Try it" of a tutorial that holds these words."""

    def marked(test):
        test.tries = number, words
        return test

    return marked
