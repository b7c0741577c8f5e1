"""What the likelihood of any mixture is made of, besides its components' densities."""

import numpy as np

from .arrays import Floats

# Standardised values up to about this are left as they are, and larger ones become logarithms.
_LINEAR_RANGE = 3


def smallest_cluster(n_columns: int) -> int:
    """Return the fewest rows from which Santos-Pereira and Pires trust a covariance."""
    return 2 * n_columns + 2


def n_parameters(n_columns: int) -> float:
    """Return the number of parameters in a centre and a covariance."""
    return n_columns + n_columns * (n_columns + 1) / 2


def small_sample_costs(sizes: Floats, n_columns: int) -> Floats:
    """Return the deviance by which few rows fit their own law too well (Hurvich and Tsai 1989)."""
    return 2 * n_parameters(n_columns) * (n_columns + 2) / np.maximum(sizes - n_columns - 1, 1)


def squashed(Z: Floats) -> Floats:
    """Return standardised values with the wild ones pulled in."""
    return np.arcsinh(Z / _LINEAR_RANGE)


def log_noise_density(Z: Floats, seen: Floats) -> Floats:
    """Return the log density of each standardised row, if it is noise among the rows `seen`.

    It is uniform over the squashed range of each column: almost flat where the data are, and
    hardly thinned by one wild value, as a plain bounding box would be.
    """
    widths = np.maximum(squashed(seen.max(axis=0)) - squashed(seen.min(axis=0)), 1)
    return -np.log(widths).sum() - np.log(np.square(Z) + _LINEAR_RANGE**2).sum(axis=1) / 2
