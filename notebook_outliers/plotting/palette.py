"""Colours that stay apart under colour blindness, on a light or a dark background."""

# After Okabe and Ito, and Paul Tol. No cluster is red or orange: that is kept for outliers.
CLUSTER_COLOURS = (
    "#3a87c8",
    "#12a47c",
    "#c9a227",
    "#b07cc6",
    "#62c3ea",
    "#9c7a5b",
    "#7fa650",
    "#7a76d8",
)
OUTLIER_COLOUR = "#e04b1a"
# Rows that are flagged only as one of many, which must not outshine a lone outlier.
BULK_COLOUR = "#eb9a6e"
# Rows in no cluster or category, and those of a reference.
NEUTRAL_COLOUR = "#a3a8b0"
# From low to high, after viridis without its darkest and palest ends.
ORDERED_COLOURS = ("#7a5bb5", "#4a7fc1", "#22a39f", "#63bd5a", "#cdb82a")


def cluster_colour(cluster: int) -> str:
    """Return the colour of a cluster, or of the outliers for -1. The colours repeat."""
    return OUTLIER_COLOUR if cluster < 0 else CLUSTER_COLOURS[cluster % len(CLUSTER_COLOURS)]
