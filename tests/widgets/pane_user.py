"""Use the list and the grid without a browser."""

import json

import numpy as np
import pandas as pd

from notebook_outliers.widgets.lower.grid import Grid

from . import user

CLUMP = np.arange(600, 660)
LONE = [5, 77, 300]


def table_with_a_group(n_rows=2000):
    """Return ordinary rows with no chance extremes, a separate group and three wrong cells."""
    noise = np.random.default_rng(0).normal(size=(2 * n_rows, 3))
    frame = pd.DataFrame(50 + 2 * noise[(noise**2).sum(axis=1) < 11][:n_rows], columns=[*"abc"])
    frame.iloc[CLUMP, :2] += 60
    for position, column, value in zip(LONE, "abc", [80, 22, 75], strict=True):
        frame.loc[position, column] = value
    return frame.round(2)


def lines(root, selected=False):
    """Return the action and value of each line of the list, or of the highlighted ones."""
    return [
        (one["data-action"], int(one["data-value"]))
        for name, one in user.elements(user.page(root))
        if name == "tr"
        and one.get("data-action") in ("row", "member", "finding")
        and (one["aria-selected"] == "true" or not selected)
    ]


def menu_shows(root, action="list"):
    """Return the label that a menu is on."""
    menu = user.page(root).split(f'data-change="{action}"')[1].split("</select>")[0]
    return menu.split(' selected="">')[1].split("<")[0]


def press_in_list(root, *keys):
    (widget,) = (w for w in user.on_screen(root, user.LiveHtml) if 'data-key="list"' in w.value)
    for key in keys:
        widget._handle_custom_msg({"action": "key", "details": {"key": key}}, [])


class GridUser:
    def __init__(self, explorer):
        user.click(explorer, "view", "Table")
        (self.grid,) = user.on_screen(explorer, Grid)

    def send(self, action, **details):
        self.grid._handle_custom_msg({"action": action, "value": "", "details": details}, [])

    def press(self, *keys):
        for key in keys:
            self.send("key", key=key)

    @property
    def page(self):
        return json.loads(self.grid.value)

    @property
    def positions(self):
        return [row["key"] for row in self.page["rows"]]

    @property
    def cursor(self):
        """The position and the column's name."""
        page = self.page
        x, y = self.grid.x - page["left"], self.grid.y - page["top"]
        return page["rows"][y]["key"], page["headings"][x]["name"]

    def x_of(self, column):
        return self.page["left"] + [one["name"] for one in self.page["headings"]].index(column)

    def cell(self, position, column):
        """Return the text, look and tip of a cell in view."""
        row = self.page["rows"][self.positions.index(position)]
        return row["cells"][self.x_of(column) - self.page["left"]]

    def scroll_to(self, top, n_rows=30):
        self.send("window", top=top, bottom=top + n_rows, left=0, right=20)

    def everything(self):
        found = []
        for top in range(0, self.page["height"], 200):
            self.scroll_to(top, 200)
            found += self.positions
        return found
