"""Colours that stay apart under colour blindness, on a light or a dark background."""

# After Okabe and Ito, and Paul Tol. No cluster is red or orange: that is kept for outliers.
CLUSTER_COLOURS = (
    "#3a87c8",
    "#12a47c",
    "#c9a227",
    "#b07cc6",
    "#62c3ea",
    "#8a8f98",
    "#7fa650",
    "#7a76d8",
)
OUTLIER_COLOUR = "#e04b1a"


def cluster_colour(cluster: int) -> str:
    """Return the colour of a cluster, or of the outliers for -1. The colours repeat."""
    return OUTLIER_COLOUR if cluster < 0 else CLUSTER_COLOURS[cluster % len(CLUSTER_COLOURS)]
