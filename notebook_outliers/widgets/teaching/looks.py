"""How the live widgets and their still pictures name and draw things."""

from typing import NamedTuple

from ...plotting.palette import CLUSTER_COLOURS, NEUTRAL_COLOUR, OUTLIER_COLOUR


class Look(NamedTuple):
    """An estimator differs in line and marker as well as colour. Marker sizes nest."""

    label: str
    colour: str
    line: str
    marker: str
    size: int


LOOKS = {
    "classical": Look("Classical", OUTLIER_COLOUR, "dashed", "square", 330),
    "mcd": Look("MCD", CLUSTER_COLOURS[0], "solid", "circle", 130),
    "ogk": Look("OGK", CLUSTER_COLOURS[1], "dotted", "diamond", 260),
}
CLOUD_COLOUR, PLANTED_COLOUR = NEUTRAL_COLOUR, CLUSTER_COLOURS[3]
BAR_COLOUR = CLUSTER_COLOURS[0]
CLUSTERERS = {"kmeans": "k-means", "pam": "PAM", "gmm": "Mixture"}
CHECKS_COLOUR = CLUSTER_COLOURS[2]


def method_label(name: str) -> str:
    """Return the name on screen of an estimator, or of "cells" for the cell checks."""
    return LOOKS[name].label if name in LOOKS else "Checks"


def method_colour(name: str) -> str:
    """Return the colour of an estimator, or of "cells" for the cell checks."""
    return LOOKS[name].colour if name in LOOKS else CHECKS_COLOUR
