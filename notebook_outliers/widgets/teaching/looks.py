"""How the live widgets and their still pictures name and draw things."""

from typing import NamedTuple

from ...plotting.palette import CLUSTER_COLOURS, OUTLIER_COLOUR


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
CLOUD_COLOUR, PLANTED_COLOUR = CLUSTER_COLOURS[5], CLUSTER_COLOURS[3]
BAR_COLOUR = CLUSTER_COLOURS[0]
CLUSTERERS = {"kmeans": "k-means", "pam": "PAM", "gmm": "Mixture"}
