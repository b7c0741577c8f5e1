"""Still pictures of the teaching widgets, for a notebook that is read without a kernel."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...plotting.figure import InlineFigure
from ...study import published_table
from .looks import BAR_COLOUR, CLOUD_COLOUR, CLUSTERERS, LOOKS, PLANTED_COLOUR

_MARKERS = {"square": "s", "circle": "o", "diamond": "D"}


def playground_figure(playground: Any) -> Figure:
    """Draw the points, and each estimator's ellipse and flags."""
    figure = InlineFigure(figsize=(7, 4), facecolor="white")
    ax, points = figure.add_axes((0.1, 0.13, 0.62, 0.84)), playground.points
    colours = np.where(playground.planted, PLANTED_COLOUR, CLOUD_COLOUR)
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


def simulation_figure(lab: Any) -> Figure:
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
