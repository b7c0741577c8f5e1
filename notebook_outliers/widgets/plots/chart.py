"""A bqplot figure with two linear axes, that fills its box and takes the notebook's theme."""

from collections.abc import Sequence
from typing import Any

import bqplot
import numpy as np
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.ticker import MaxNLocator
from traitlets import HasTraits

from ...plotting.log_axis import LogAxis
from ...plotting.window import Window
from ..runtime import Ruler, View, box

MARGIN = {"top": 8, "bottom": 38, "left": 54, "right": 16}
INK = "var(--jp-ui-font-color1)"
FAINT_INK = "var(--jp-ui-font-color2)"
ACCENT = "var(--jp-brand-color1)"
# Days from 1970 that stay well inside the years 1 to 9999.
_CALENDAR = (-350_000, 2_000_000)


def make_mark(kind: type, scales: dict[str, bqplot.Scale], **traits: Any) -> bqplot.Mark:
    """Return a mark that leaves the limits of the axes alone."""
    return kind(scales=scales, preserve_domain={"x": True, "y": True}, **traits)


def draw(mark: bqplot.Mark | bqplot.Axis, **traits: Any) -> None:
    """Update a mark or an axis in one message. In `x` and `y` of a line, NaN lifts the pen."""
    with mark.hold_sync():
        for name, value in traits.items():
            if name in ("x", "y"):
                # bqplot cuts int64 to 32 bits, and misdraws booleans and infinities.
                value = np.array(value, dtype=np.float64)
                value[np.isinf(value)] = np.nan
            setattr(mark, name, value)


def polyline(pieces: Any) -> Any:
    """Return pieces of shape (n, m) as one line with gaps, which draws far faster than n lines."""
    pieces = np.asarray(pieces, dtype=np.float64)
    # bqplot logs an error for a line that ends in a gap.
    return np.column_stack([pieces, np.full(len(pieces), np.nan)]).ravel()[:-1]


def _tick_format(low: float, high: float) -> str:
    """Return a d3 format that tells ticks apart in few characters."""
    size = max(abs(low), abs(high))
    digits = int(np.ceil(np.log10(size / (high - low)))) + 2
    if 1e-3 <= size < 1e5:
        return f".{max(digits, 5)}~r"
    return f".{digits}~s" if 1 < size < 1e15 else f".{digits - 1}~e"


class Chart(View[HasTraits]):
    """Make marks with `mark`, put them on show with `show`, and update them with `draw`.

    Marks never move the axes: only `look_at` does.
    """

    def __init__(
        self, parent: View[HasTraits], x_label: str = "", y_label: str = "", whole_x: bool = False
    ) -> None:
        super().__init__(parent.state, parent.scheduler)
        self.scales = {name: bqplot.LinearScale(allow_padding=False) for name in "xy"}
        self.axes = {
            "x": bqplot.Axis(scale=self.scales["x"], label=x_label, label_offset="31px"),
            "y": bqplot.Axis(
                scale=self.scales["y"], label=y_label, label_offset="41px", side="left"
            ),
        }
        self.figure = bqplot.Figure(
            axes=list(self.axes.values()),
            scale_x=self.scales["x"],
            scale_y=self.scales["y"],
            fig_margin=MARGIN,
            padding_y=0,
            display_toolbar=False,
        )
        self.ruler = Ruler()
        self.widget = box([self.figure, self.ruler], "nbo-chart")
        self._marks: list[bqplot.Mark] = []
        self._whole_x = whole_x
        self.dated = {"x": False, "y": False}
        self.logs: dict[str, LogAxis | None] = {"x": None, "y": None}
        # True while the limits change from Python, as against by the user's pan or zoom.
        self.moving = False
        self._window: Window | None = None
        self.ruler.observe(self.scheduler.gesture(lambda _: self._place_ticks()), "size")
        parent.adopt(self)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height in pixels of the area between the axes."""
        width, height = self.ruler.size
        return (
            max(width - MARGIN["left"] - MARGIN["right"], 40),
            max(height - MARGIN["top"] - MARGIN["bottom"], 40),
        )

    def mark(self, kind: type, **traits: Any) -> bqplot.Mark:
        """Return a new mark on this chart's scales, which is closed with the chart."""
        self._marks.append(make_mark(kind, self.scales, **traits))
        return self._marks[-1]

    def show(self, marks: Sequence[bqplot.Mark]) -> None:
        """Put these marks on show, the last on top."""
        self.figure.marks = list(marks)

    def look_at(self, window: Window) -> None:
        """Set the limits of both axes."""
        self._window, self.moving = window, True
        for scale, limits in zip(self.scales.values(), (window[:2], window[2:]), strict=True):
            with scale.hold_sync():
                scale.min, scale.max = map(float, limits)
        self.moving = False
        self._place_ticks()

    def _place_ticks(self) -> None:
        if self._window is None:
            return
        width, height = self.size
        spans = {"x": (*self._window[:2], width // 48), "y": (*self._window[2:], height // 26)}
        for name, span in spans.items():
            ticks = self._ticks(name, *span)
            places = ticks.pop("tick_values")
            # bqplot writes new ticks a moment later, in the wording that it had when they came.
            draw(self.axes[name], **ticks)
            self.axes[name].tick_values = places

    def _ticks(self, axis: str, low: float, high: float, most: int) -> dict[str, Any]:
        if log := self.logs[axis]:
            return _labelled(*log.ticks(low, high, max(most, 3)))
        if self.dated[axis]:
            return _date_ticks(low, high, most)
        return _number_ticks(low, high, most, whole=self._whole_x and axis == "x")


def _number_ticks(low: float, high: float, most: int, whole: bool = False) -> dict[str, Any]:
    """bqplot asks for ten ticks whatever the room, and they collide on a small chart."""
    locator = MaxNLocator(min(max(most, 3), 10), steps=[1, 2, 5, 10], integer=whole)
    ticks = np.asarray(locator.tick_values(low, high), dtype=np.float64)
    inside = ticks[(ticks >= low) & (ticks <= high)]
    return {"tick_values": inside, "tick_format": _tick_format(low, high), "tick_labels": {}}


def _date_ticks(low: float, high: float, most: int) -> dict[str, Any]:
    """Tables count days from 1970, as matplotlib does."""
    locator = AutoDateLocator(minticks=2, maxticks=max(most, 6))
    ticks = locator.tick_values(*num2date(np.clip([low, high], *_CALENDAR)))
    inside = np.array([tick for tick in ticks if low <= tick <= high], dtype=np.float64)
    return _labelled(
        inside, ConciseDateFormatter(locator).format_ticks(inside) if len(inside) else []
    )


def _labelled(places: Any, labels: list[str]) -> dict[str, Any]:
    # The keys have to be the numbers as JavaScript writes them.
    keys = [repr(place).removesuffix(".0") for place in places.tolist()]
    return {"tick_values": places, "tick_labels": dict(zip(keys, labels, strict=True))}
