"""Plain sentences about whatever a fit adapted."""

from typing import Any

from .rounds import smallest_cluster
from .sample import Sample
from .search import Search
from .tails import Tails


def describe_adaptations(detector: Any, search: Search, sample: Sample, tails: Tails) -> list[str]:
    """Return the notes of a `ClusterMahalanobis` that has just been fitted."""
    notes = []
    if detector.n_clusters != "auto" and detector.best_k_ < detector.n_clusters:
        cause = (
            f"the table has only {search.n_distinct} distinct rows"
            if detector.best_k_ == search.n_distinct
            else f"a cluster needs at least {smallest_cluster(sample.rows.shape[1])} rows"
        )
        notes.append(f"k is {detector.best_k_}, not {detector.n_clusters}, because {cause}.")
    if sample.space.logs:
        names = getattr(detector, "feature_names_in_", None)
        skewed = [f"column {at}" if names is None else names[at] for at in sample.space.logs]
        notes.append(f"Lopsided, and so compared on a logarithmic scale: {', '.join(skewed)}.")
    if tails.stretch > 1.1:
        notes.append(
            "Extreme values are common in this table, so a row must be "
            f"{tails.stretch**0.5:.2g} times as far out as usual to be flagged."
        )
    if len(sample.rows) < sample.n_table_rows:
        notes.append(
            f"The clusters were estimated from {len(sample.rows):,} random rows. "
            f"All {sample.n_table_rows:,} rows were scored."
        )
    return notes
