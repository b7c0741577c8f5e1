"""AIC and BIC, summed over all rows, removed ones too."""

import numpy as np

from ..._numeric.gaussians import LOG_TWO_PI
from ..._numeric.likelihood import log_noise_density, n_parameters, small_sample_costs
from .estimation import Estimation
from .rounds import Model


def criteria_from(deviance: float, n_free: float, n_rows: int) -> dict[str, float]:
    """Return both criteria; smaller is better."""
    return {"aic": deviance + 2 * n_free, "bic": deviance + np.log(n_rows) * n_free}


def criteria_of(model: Model, estimation: Estimation) -> dict[str, float]:
    """Return the criteria of the paper's mixture density.

    The calibrated rules give removed rows a noise component, count the clusters' shares as
    parameters, and correct for small clusters.
    """
    sample, as_published = estimation.sample, estimation.settings.as_published
    gaussians, sizes = model.clusters.gaussians, model.clusters.sizes
    n_rows, n_columns = sample.rows.shape
    n_noise = 0 if as_published else n_rows - sizes.sum()
    distances, log_determinants = gaussians.marginals(sample.Z)
    n_known = n_columns - estimation.n_gaps

    # A value is only known to within its recording step, so a flat cluster earns no extra credit.
    rounding = gaussians.share_of(estimation.variance_floor)
    terms = -(distances + log_determinants + rounding[:, None] + n_known * LOG_TWO_PI) / 2
    terms += np.log(sizes / (sizes.sum() + n_noise))[:, None]
    if n_noise:
        log_noise = log_noise_density(sample.filled, sample.filled) * n_known / n_columns
        terms = np.vstack([terms, log_noise + np.log(n_noise / n_rows)])
    top = terms.max(axis=0)
    deviance = -2 * (top + np.log(np.exp(np.maximum(terms - top, -100)).sum(axis=0))).sum()

    n_free = len(sizes) * n_parameters(n_columns) + len(sample.space.logs)
    if not as_published:
        n_free += len(sizes) - 1
        deviance += small_sample_costs(sizes, n_columns).sum()
    return criteria_from(deviance - 2 * sample.log_jacobian(sample.Z), n_free, n_rows)
