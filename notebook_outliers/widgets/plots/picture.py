"""A raster as a mark of a chart."""

import bqplot
import ipywidgets
from PIL.Image import Image
from traitlets import HasTraits

from ...plotting.raster import as_png
from ...plotting.window import Window
from ..runtime import View, lean
from .chart import Chart, draw


class Picture(View[HasTraits]):
    """An image mark repaints only when it is handed another widget, so two take turns."""

    def __init__(self, chart: Chart, label: str = "raster") -> None:
        super().__init__(chart.state, chart.scheduler)
        self._images = [lean(ipywidgets.Image, format="png")]
        self.mark = chart.mark(
            bqplot.Image, image=self._images[0], pixelated=False, visible=False, labels=[label]
        )

    def show(self, picture: Image | None, window: Window) -> None:
        """Fill the window with a picture, or show none."""
        if picture is None:
            self.mark.visible = False
            return
        if (png := as_png(picture)) != self._images[0].value:
            if len(self._images) == 1:
                self._images.append(lean(ipywidgets.Image, format="png"))
            self._images.reverse()
            self._images[0].value = png
        draw(self.mark, image=self._images[0], x=window[:2], y=window[2:], visible=True)
