"""Expectation-maximisation for many full-covariance Gaussian mixtures at once."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, Mask
from .gaussians import LOG_TWO_PI
from .quadratic import QuadraticFeatures

# Log densities of standardised rows in a few dozen columns fit in this range, so EM needs no
# log-sum-exp. Far below it lie subnormal numbers, which are many times slower to multiply.
_EXPONENT_RANGE = 400.0


class Mixtures(NamedTuple):
    """Several mixtures over the same rows, with their components stacked in order."""

    memberships: Floats  # (components, n); what a row has left over belongs to the noise
    n_components: Ints  # (mixtures,)
    log_likelihoods: Floats  # (mixtures,)

    def take(self, chosen: Ints) -> "Mixtures":
        """Return the mixtures at the increasing positions `chosen`."""
        wanted = np.zeros(len(self.n_components), dtype=bool)
        wanted[chosen] = True
        return Mixtures(
            self.memberships[np.repeat(wanted, self.n_components)],
            self.n_components[chosen],
            self.log_likelihoods[chosen],
        )

    def labels(self) -> Ints:
        """Return each row's likeliest component in each mixture, or -1 if most of it is noise."""
        blocks = np.split(self.memberships, np.cumsum(self.n_components)[:-1])
        return np.array([np.where(b.sum(axis=0) > 0.5, b.argmax(axis=0), -1) for b in blocks])


def memberships_of(labels: Ints, n_components: Ints) -> Mask:
    """Return which rows each component holds, (components, n), for labels (mixtures, n)."""
    numbers = np.concatenate([np.arange(count) for count in n_components])
    return np.repeat(labels, n_components, axis=0) == numbers[:, None]


def run_em(
    features: QuadraticFeatures,
    memberships: Floats,
    n_components: Ints,
    *,
    ridge: float,
    max_iterations: int,
    tolerance: float = 1e-4,
    log_noise: Floats | None = None,
    present: Mask | None = None,
) -> Mixtures:
    """Iterate from an M-step on `memberships` until no mixture gains `tolerance` a row.

    `log_noise`, a log density per row, adds a component of that fixed shape to every mixture.
    `present`, (mixtures, n), fits each mixture to its own subset of the rows.
    """
    n_mixtures = len(n_components)
    owner = np.repeat(np.arange(n_mixtures), n_components)
    ownership = (owner == np.arange(n_mixtures)[:, None]).astype(float)
    n_rows = np.full(n_mixtures, features.n_rows) if present is None else present.sum(axis=1)
    log_likelihoods = np.full(n_mixtures, -np.inf)
    memberships = memberships.astype(float, copy=False)
    noise = 0.0 if log_noise is None else np.exp(np.maximum(log_noise, 10 - _EXPONENT_RANGE))
    for iteration in range(max_iterations):
        sums = features.sums(memberships)
        coefficients, log_determinants = features.forms(sums, ridge)
        shares = (sums[0] + 1e-100) / n_rows[owner]
        noise_shares = np.maximum(1 - ownership @ shares, 0.5 / n_rows)
        if iteration == 0:
            # A start may cover few of the rows, which says nothing about how much is noise.
            noise_shares = np.minimum(noise_shares, 0.1 if log_noise is not None else 0.0)
            shares *= ((1 - noise_shares) / (ownership @ shares))[owner]
        coefficients[0] += log_determinants + features.n_columns * LOG_TWO_PI - 2 * np.log(shares)
        coefficients *= -0.5

        densities = features.evaluate(coefficients)
        np.exp(densities.clip(-_EXPONENT_RANGE, _EXPONENT_RANGE, out=densities), out=densities)
        totals = ownership @ densities + noise_shares[:, None] * noise
        densities *= ((1 if present is None else present) / totals)[owner]
        memberships = densities

        per_row = np.log(totals)
        previous = log_likelihoods
        log_likelihoods = (per_row if present is None else per_row * present).sum(axis=1)
        if (np.abs(log_likelihoods - previous) < tolerance * n_rows).all():
            break
    return Mixtures(memberships, n_components, log_likelihoods)
