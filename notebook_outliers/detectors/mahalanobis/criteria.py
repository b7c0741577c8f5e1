"""The adapted AIC and BIC of a model, summed over all rows, removed ones too."""

import numpy as np

from ..._numeric.arrays import Floats
from .rounds import Model
from .sample import Sample

CRITERIA = ("aic", "bic")


def criteria_of(
    model: Model, sample: Sample, variance_floor: Floats, as_published: bool
) -> dict[str, float]:
    """Return both criteria; smaller is better.

    The default differs from the paper in giving removed rows a noise component, in counting the
    clusters' shares and the columns' logs as parameters, and in correcting for small clusters.
    """
    gaussians, sizes = model.clusters.gaussians, model.clusters.sizes
    n_rows, n_columns = sample.rows.shape
    per_cluster = n_columns + n_columns * (n_columns + 1) / 2
    n_parameters = len(sizes) * per_cluster
    n_strays = 0 if as_published else n_rows - sizes.sum()

    # A value is only known to within its recording step, so a flat cluster earns no extra credit.
    log_peaks = gaussians.log_peaks() - gaussians.share_of(variance_floor) / 2
    terms = (log_peaks + np.log(sizes / (sizes.sum() + n_strays)))[:, None] - model.distances / 2
    if n_strays:
        terms = np.vstack([terms, sample.log_noise + np.log(n_strays / n_rows)])
    top = terms.max(axis=0)
    log_densities = top + np.log(np.exp(np.maximum(terms - top, -100)).sum(axis=0))
    deviance = -2 * (log_densities.sum() + sample.log_jacobian)

    if not as_published:
        n_parameters += len(sizes) - 1 + len(sample.space.logs)
        # A few rows fit their own Gaussian too well (Hurvich and Tsai 1989).
        deviance += (2 * per_cluster * (n_columns + 2) / (sizes - n_columns - 1)).sum()
    return {"aic": deviance + 2 * n_parameters, "bic": deviance + np.log(n_rows) * n_parameters}
