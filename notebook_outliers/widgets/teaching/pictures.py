"""Still pictures of the teaching widgets, for a notebook that is read without a kernel."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...plotting.figure import InlineFigure
from ...study import published_table
from .cells_state import CellsState
from .looks import (
    BAR_COLOUR,
    CHECKS_COLOUR,
    CLOUD_COLOUR,
    CLUSTERERS,
    LOOKS,
    PLANTED_COLOUR,
    method_colour,
    method_label,
)
from .playground_state import PlaygroundState
from .simulation_state import SimulationState

_MARKERS = {"square": "s", "circle": "o", "diamond": "D"}


def playground_figure(playground: PlaygroundState) -> Figure:
    """Draw the points, and each estimator's ellipse and flags."""
    figure = InlineFigure(figsize=(7, 4), facecolor="white")
    ax, points = figure.add_axes((0.1, 0.13, 0.62, 0.84)), playground.arrangement.points
    colours = np.where(playground.arrangement.planted, PLANTED_COLOUR, CLOUD_COLOUR)
    ax.scatter(points[:, 0], points[:, 1], s=16, c=colours, linewidths=0, zorder=3)
    keys = {}
    for name, flagged in playground.flagged.items():
        look = LOOKS[name]
        outline = playground.ellipses[name].outline()
        (line,) = ax.plot(*outline.T, color=look.colour, linestyle=look.line)
        style = {"ms": look.size**0.5 * 0.65, "mfc": "none", "mew": 0.8, "color": look.colour}
        (rings,) = ax.plot(*points[flagged].T, _MARKERS[look.marker], **style)
        keys[f"{look.label} flags {len(flagged)}"] = (line, rings)
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "labelspacing": 1}
    ax.legend(keys.values(), keys, frameon=False, handlelength=3, fontsize=9, **place)
    for axis, label in zip((ax.xaxis, ax.yaxis), playground.labels, strict=True):
        axis.set_label_text(label, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return figure


def cells_figure(playground: CellsState) -> Figure:
    """Draw the wrong cells, and beside them the rows that each method flags."""
    table, outcomes = playground.table, playground.on_show
    figure = InlineFigure(figsize=(7, 4), facecolor="white", layout="constrained")
    cell_map, *strips = figure.subplots(
        1, 1 + len(outcomes), width_ratios=[7, *[1] * len(outcomes)]
    )
    order = table.worst_first()
    layers = [(cell_map, table.wrong, PLANTED_COLOUR, 0.94)]
    cell_map.set_title("Wrong cells, with the worst rows first", fontsize=10)
    if playground.checked is not None:
        layers.append((cell_map, playground.checked.cells, CHECKS_COLOUR, 0.34))
    for strip, (name, outcome) in zip(strips, outcomes.items(), strict=True):
        layers.append((strip, outcome.rows[:, None], method_colour(name), 1))
        strip.set_title(f"{method_label(name)}\nflags {outcome.rows.sum()}", fontsize=9)
    for ax, cells, colour, width in layers:
        rows, columns = np.nonzero(cells[order])
        ax.hlines(rows, columns - width / 2, columns + width / 2, colors=colour, linewidths=1.3)
        ax.set(xlim=(-0.5, cells.shape[1] - 0.5), ylim=(len(cells), -1), xticks=[], yticks=[])
    return figure


def simulation_figure(lab: SimulationState) -> Figure:
    """Draw the share of runs that chose each k beside the paper's, for each combination."""
    figure = InlineFigure(figsize=(7, 4.4), facecolor="white")
    room = {"left": 0.1, "right": 0.99, "top": 0.85, "bottom": 0.11}
    grid = figure.subplots(3, 3, sharex=True, sharey=True, gridspec_kw=room)
    ours, published = lab.table(), published_table(lab.situation)
    for ax, combination in zip(grid.flat, product(CLUSTERERS, LOOKS), strict=True):
        k = ours.columns.to_numpy()
        ax.bar(k - 0.2, ours.loc[combination], 0.4, color=BAR_COLOUR)
        ax.bar(k + 0.2, published.loc[combination], 0.4, color=CLOUD_COLOUR, alpha=0.5)
        ax.set(xticks=k, yticks=[0, 0.5, 1], ylim=(0, 1))
        ax.spines[["top", "right"]].set_visible(False)
    for place, (clusterer, look) in enumerate(
        zip(CLUSTERERS.values(), LOOKS.values(), strict=True)
    ):
        grid[0, place].set_title(look.label, fontsize=10)
        grid[place, 0].set_ylabel(clusterer)
    grid[2, 1].set_xlabel("k that AIC chose")
    labels = [f"Situation {lab.situation}: share of {lab.n_done} runs", "Published, 100 runs"]
    figure.legend(grid[0, 0].containers, labels, ncols=2, loc="upper center", frameon=False)
    return figure
