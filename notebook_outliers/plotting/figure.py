"""The static scatterplot of a report. It never touches pyplot, so it is safe on any thread."""

import io
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from .._numeric.arrays import Floats, Ints, row_blocks
from ..assessment import Assessment
from .geometry import Projection, best_projection, column_pair
from .palette import CLUSTER_COLOURS, OUTLIER_COLOUR, cluster_colour

_MAX_POINTS = 5000
_MAX_MARKED = 2000
_MAX_NAMED = 8
_RASTER = (200, 320)
_BACKING = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.8}
_INK, _FAINT = "#30343b", "#6b7280"
_WIDE_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
_PLAIN_TEXT: dict[str, Any] = {
    # Dollar signs in a user's text are not mathematics.
    "parse_math": False,
    "usetex": False,
    "family": ["sans-serif", *sorted(set(_WIDE_FONTS) & set(fontManager.get_font_names()))],
}

Limits = tuple[float, float]


class InlineFigure(Figure):
    """A figure that shows in a notebook even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return png_bytes(self, 100)


def png_bytes(figure: Figure, dpi: int) -> bytes:
    """Return the figure as a PNG image."""
    buffer = io.BytesIO()
    options = {"compress_level": 3}
    with warnings.catch_warnings():
        # A name in a script that no installed font has is drawn as boxes, which says enough.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(
            buffer, format="png", dpi=dpi, metadata={"Software": None}, pil_kwargs=options
        )
    return buffer.getvalue()


def scatter_figure(
    report: Assessment,
    x: str | Projection | None = None,
    y: str | None = None,
    *,
    size: tuple[float, float] = (7.0, 4.4),
    title: str | None = None,
    ax: Axes | None = None,
) -> Any:
    """Draw the rows by cluster, each cluster's limit, and the outliers with their names."""
    if isinstance(x, Projection):
        projection = x
    elif x is None and y is None:
        projection = best_projection(report)
    elif x is None or y is None:
        raise ValueError("Give both x and y, or neither to get the axes that show most.")
    else:
        projection = column_pair(report, x, y)
    if ax is None:
        # Fixed margins spare the second drawing pass that a layout engine needs.
        width, height = size
        box = (0.85 / width, 0.55 / height, 1 - 1.05 / width, 1 - 0.95 / height)
        ax = InlineFigure(figsize=size, facecolor="white").add_axes(box)

    # Some programs write the largest float for "no value", and axis arithmetic overflows on it.
    xs, ys = (values.clip(-1e300, 1e300) for values in projection.points())
    outlines = projection.outlines(report.result.ellipsoids)
    limits = _limits(xs, outlines[..., 0]), _limits(ys, outlines[..., 1])
    if len(xs) > _MAX_POINTS:
        _draw_density(ax, report, xs, ys, limits)
    else:
        _draw_points(ax, report, xs, ys)
    _draw_outlines(ax, report, outlines)
    _draw_outliers(ax, report, xs, ys, limits)
    ax.set(xlim=limits[0], ylim=limits[1])
    _dress(ax, projection, report.summary if title is None else title)
    return ax.figure


def _limits(values: Floats, outline: Floats) -> Limits:
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if np.isnan(low):
        return 0.0, 1.0
    reach = (high - low) or abs(low) or 1.0
    # Make room for the ellipses, but never let a huge one shrink the data.
    edges = np.clip(outline[np.isfinite(outline)], low - reach / 4, high + reach / 4)
    return edges.min(initial=low) - reach / 20, edges.max(initial=high) + reach / 20


def _draw_points(ax: Axes, report: Assessment, xs: Floats, ys: Floats) -> None:
    shades = np.where(report.is_outlier, -1, report.nearest_cluster % len(CLUSTER_COLOURS))
    size = float(np.clip(26 / len(xs) ** 0.3, 2.2, 6))
    for shade in np.unique(shades[shades >= 0]).tolist():
        rows = shades == shade
        ax.plot(xs[rows], ys[rows], "o", ms=size, mew=0, alpha=0.7, color=cluster_colour(shade))


def _draw_density(
    ax: Axes, report: Assessment, xs: Floats, ys: Floats, limits: tuple[Limits, Limits]
) -> None:
    """Bin every row, so that drawing costs the same for any number of them."""
    height, width = _RASTER
    colours = np.array([to_rgb(colour) for colour in (*CLUSTER_COLOURS, OUTLIER_COLOUR)])
    counts = np.zeros(height * width * len(colours))
    for block in row_blocks(len(xs), 1):
        column, line = _bins(xs[block], limits[0], width), _bins(ys[block], limits[1], height)
        shade = report.nearest_cluster[block] % len(CLUSTER_COLOURS)
        shade[report.is_outlier[block]] = len(CLUSTER_COLOURS)
        cells = ((line * width + column) * len(colours) + shade)[(column >= 0) & (line >= 0)]
        counts += np.bincount(cells, minlength=len(counts))
    by_shade = counts.reshape(height, width, -1)
    total = by_shade.sum(axis=2, keepdims=True)
    opacity = np.where(total > 0, 0.3 + 0.7 * np.log1p(total) / np.log1p(total.max() or 1), 0)
    image = np.dstack([by_shade @ colours / np.maximum(total, 1), opacity]).clip(0, 1)
    extent = (*limits[0], *limits[1])
    pixels = (image * 255).astype(np.uint8)
    ax.imshow(pixels, origin="lower", extent=extent, aspect="auto", interpolation="none", zorder=2)


def _bins(values: Floats, limits: Limits, n_bins: int) -> Ints:
    scaled = (values - limits[0]) * (n_bins / (limits[1] - limits[0]))
    return np.fmax(scaled, -1).astype(np.intp)


def _draw_outlines(ax: Axes, report: Assessment, outlines: Floats) -> None:
    clusters = report.result.groups.clusters.tolist() if len(outlines) else []
    for cluster, outline in zip(clusters, outlines, strict=True):
        style = "--" if cluster < 0 else "-"
        ax.plot(*outline.T, style, color=cluster_colour(cluster), linewidth=1.1, alpha=0.9)


def _draw_outliers(
    ax: Axes, report: Assessment, xs: Floats, ys: Floats, limits: tuple[Limits, Limits]
) -> None:
    positions = report.flagged[: _MAX_MARKED if len(xs) <= _MAX_POINTS else _MAX_MARKED // 20]
    rows = positions
    few = len(report.flagged) <= 60
    size = 8 if few else 5
    ax.plot(xs[rows], ys[rows], "X", ms=size, color=OUTLIER_COLOUR, mec="white", mew=0.5, zorder=4)
    u, v = ((at[rows] - lo) / (hi - lo) for at, (lo, hi) in zip((xs, ys), limits, strict=True))
    names = report.table.row_names(positions[:40])
    for i, leftward in _places_for_names(u, v, _MAX_NAMED if few else 3):
        shift = -6 if leftward else 6
        beside = offset_copy(ax.transData, ax.get_figure(), x=shift, y=3, units="points")  # type: ignore[arg-type]
        style = {"ha": "right" if leftward else "left", "fontsize": 8, "color": _INK, **_PLAIN_TEXT}
        name = _shortened(names[i], 24)
        ax.text(xs[rows[i]], ys[rows[i]], name, transform=beside, bbox=_BACKING, zorder=3, **style)


def _places_for_names(u: Floats, v: Floats, limit: int) -> list[tuple[int, bool]]:
    """Return the first marks, at shares `u` and `v` of the axes, that have room to one side."""
    places: list[tuple[int, bool]] = []
    for i in np.flatnonzero(np.isfinite(u + v)[:40]).tolist():
        leftward = bool(u[i] > 0.8)
        ahead, above = (u[i] - u if leftward else u - u[i]), v - v[i]
        covers_a_mark = ((ahead > 0.005) & (ahead < 0.1) & (above > -0.005) & (above < 0.05)).any()
        near_a_name = any(abs(ahead[j]) < 0.2 and abs(above[j]) < 0.05 for j, _ in places)
        if not covers_a_mark and not near_a_name:
            places.append((i, leftward))
    return places[:limit]


def _shortened(text: str, length: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def _dress(ax: Axes, projection: Projection, title: str) -> None:
    table = projection.table
    for axis, label, log in zip(
        (ax.xaxis, ax.yaxis), projection.titles, projection.logs, strict=True
    ):
        axis.set_label_text(_shortened(label, 50), color=_INK, fontsize=9.5, **_PLAIN_TEXT)
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        if log:
            low, high = axis.get_view_interval()
            axis.set_ticks(*log.ticks(low, high, 9))
        elif label in table.parsed and table.parsed[label].kind == "date":
            # The table counts days from 1970, as matplotlib does.
            axis.set_major_locator(locator := AutoDateLocator(maxticks=7))
            axis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set_title(title, loc="left", y=1.01, color=_INK, fontsize=10.5, **_PLAIN_TEXT)
    ax.tick_params(length=0, labelsize=8.5, labelcolor=_FAINT)
    ax.grid(color="#e8eaee", linewidth=0.7)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
