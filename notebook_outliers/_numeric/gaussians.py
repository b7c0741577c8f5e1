"""A batch of Gaussians, with distances that keep their digits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .arrays import Floats, Ints, Mask, row_blocks
from .gaps import completions

LOG_TWO_PI = float(np.log(2 * np.pi))
# Keeps a Cholesky factor well defined when columns are exactly collinear, whatever their units.
_RELATIVE_FLOOR = 1e-12


@dataclass(frozen=True)
class Gaussians:
    """Centres (batch, p) and covariances (batch, p, p), with their whitening matrices."""

    centres: Floats
    covariances: Floats
    whiteners: Floats
    log_determinants: Floats

    @classmethod
    def of(cls, centres: Floats, covariances: Floats, floor: Floats | float = 0.0) -> Self:
        """Add `floor` to each variance, and factorise."""
        covariances = covariances.copy()
        variances = np.einsum("bii->bi", covariances)
        variances += variances * _RELATIVE_FLOOR + floor
        variances[variances <= 0] = 1e-100
        spreads = np.sqrt(variances)
        factors = np.linalg.cholesky(covariances / spreads[:, None] / spreads[:, :, None])
        log_determinants = 2 * np.log(np.einsum("bii->bi", factors) * spreads).sum(axis=1)
        whiteners = np.linalg.inv(factors) / spreads[:, None]
        return cls(centres, covariances, whiteners, log_determinants)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: slice | Ints | Mask) -> Self:
        return type(self)(
            self.centres[chosen],
            self.covariances[chosen],
            self.whiteners[chosen],
            self.log_determinants[chosen],
        )

    def squared_distances(self, Z: Floats) -> Floats:
        """Return the squared Mahalanobis distance of each row from each centre, (batch, n).

        A row with gaps is measured in the columns that it has.
        """
        return self.marginals(Z)[0]

    def marginals(self, Z: Floats) -> tuple[Floats, Floats]:
        """Return squared distances and log determinants, (batch, n), in each row's own columns."""
        distances = np.empty((len(self), len(Z)))
        log_determinants = np.broadcast_to(self.log_determinants[:, None], distances.shape)
        for rows in row_blocks(len(Z), self.centres.size):
            white = self.whiteners @ (np.ascontiguousarray(Z[rows].T) - self.centres[:, :, None])
            np.einsum("bpn,bpn->bn", white, white, out=distances[:, rows])
        if np.isnan(distances[0]).any():
            log_determinants = log_determinants.copy()
            for part in completions(self.centres, self.whiteners, Z, np.isnan(Z)):
                white = part.deviations @ self.whiteners.mT
                distances[:, part.rows] = np.einsum("bmp,bmp->bm", white, white)
                log_determinants[:, part.rows] -= part.log_determinants
        return distances, log_determinants

    def joined(self, other: Self) -> Self:
        """Return one batch of these Gaussians and the others."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def log_peaks(self) -> Floats:
        """Return the log density of each Gaussian at its centre."""
        return -0.5 * (self.log_determinants + self.centres.shape[1] * LOG_TWO_PI)

    def share_of(self, variances: Floats) -> Floats:
        """Return tr(inv(covariance) diag(variances)): how many dimensions those variances fill."""
        return np.square(self.whiteners).sum(axis=1) @ variances


def mean_and_covariance(Z: Floats) -> tuple[Floats, Floats]:
    """Return the mean of the rows and their covariance with divisor n - 1."""
    centre = np.full(len(Z), 1 / len(Z)) @ Z
    deviations = Z - centre
    return centre, deviations.T @ deviations / max(len(Z) - 1, 1)


def squared_distances(Z: Floats, centre: Floats, covariance: Floats) -> Floats:
    """Return the squared Mahalanobis distances of the rows from one centre."""
    return Gaussians.of(centre[None], covariance[None]).squared_distances(Z)[0]
