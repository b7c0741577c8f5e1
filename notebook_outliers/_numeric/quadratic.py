"""Many Gaussians at once, as matrix products with the features [1, x, upper triangle of x x'].

A squared Mahalanobis distance is linear in these features, and a mean and covariance are weighted
sums of them. The expansion loses digits far from the centre, so it serves searches on standardised
rows; final distances come from `gaussians`.
"""

from functools import cache

import numpy as np

from .arrays import Floats, Ints

# Squares of larger values would leave a variance with fewer than eight good digits.
_REACH = 1e4
_SMALLEST_PIVOT = 1e-14


@cache
def _layout(n_columns: int) -> tuple[Ints, Ints, Ints, Floats]:
    first, second = np.triu_indices(n_columns + 1)
    feature_of = np.empty((n_columns + 1, n_columns + 1), dtype=np.intp)
    feature_of[first, second] = feature_of[second, first] = np.arange(len(first))
    return first, second, feature_of, np.where(first == second, 1.0, 2.0)[:, None]


class QuadraticFeatures:
    """The features of standardised rows `Z`, with `variance_floor` added to the squares."""

    def __init__(self, Z: Floats, variance_floor: Floats | float = 0.0) -> None:
        self.n_rows, self.n_columns = Z.shape
        self._first, self._second, self._feature_of, self._multiplicity = _layout(self.n_columns)
        self._squares = np.diagonal(self._feature_of)[1:]
        augmented = np.ones((self.n_columns + 1, self.n_rows))
        np.clip(Z.T, -_REACH, _REACH, out=augmented[1:])
        self.values = np.empty((len(self._first), self.n_rows))
        for column, start in enumerate(np.diagonal(self._feature_of)):
            rest = augmented[column:]
            np.multiply(augmented[column], rest, out=self.values[start : start + len(rest)])
        self.values[self._squares] += np.reshape(variance_floor, (-1, 1))

    def sums(self, weights: Floats) -> Floats:
        """Return the weighted sums of the features, (features, batch), for weights (batch, n)."""
        return self.values @ weights.T

    def forms(
        self, sums: Floats, ridge: float, blend: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return each Gaussian's squared distance as coefficients, and its log determinant.

        `ridge` is added to the diagonal of each summed scatter. With `blend`, (batch, batch),
        each Gaussian takes the average of the covariances that its line weighs.
        """
        moments = sums.copy()
        moments[0] += 1e-100
        moments[self._squares] += ridge
        moments /= moments[0].copy()
        if blend is not None:
            products = moments[self._first] * moments[self._second]
            moments = (moments - products) @ blend.T + products
        # With M the mean of [1, x][1, x]', [1, x]' inv(M) [1, x] is 1 + the squared distance,
        # and det M is the determinant of the covariance.
        inverses, log_determinants = _invert(moments[self._feature_of])
        coefficients = inverses[self._first, self._second] * self._multiplicity
        coefficients[0] -= 1
        return coefficients, log_determinants

    def evaluate(self, coefficients: Floats) -> Floats:
        """Return the value of each form at each row, (batch, n)."""
        return coefficients.T @ self.values


def _invert(matrices: Floats) -> tuple[Floats, Floats]:
    """Invert positive definite matrices (d, d, batch) in place, by the sweep operator.

    With the batch on the last axis, each pivot is a few long array operations. LAPACK pays its
    overhead once a matrix, and raises for the whole batch if one is singular.
    """
    size = len(matrices)
    pivots = np.empty((size, matrices.shape[2]))
    floors = _SMALLEST_PIVOT * np.diagonal(matrices).T + 1e-200
    outer = np.empty_like(matrices)
    for step in range(size):
        row = matrices[step].copy()
        pivot = np.maximum(row[step], floors[step], out=pivots[step])
        scaled = row / pivot
        matrices -= np.multiply(row[:, None], scaled, out=outer)
        scaled[step] = -1 / pivot
        matrices[step] = matrices[:, step] = scaled
    return np.negative(matrices, out=matrices), np.log(pivots).sum(axis=0)
