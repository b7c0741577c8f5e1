"""The code tasks of the lab on clusters and Mahalanobis distances."""

from typing import Any

import numpy as np
from scipy.stats import chi2

from .._numeric.arrays import Floats
from .._numeric.gaussians import Gaussians, mean_and_covariance, squared_distances
from .._numeric.limits import chi_square_limit, per_row_level
from .function_task import FunctionTask


def _tilted(rng: np.random.Generator, n_rows: int, n_columns: int) -> Floats:
    mixing = np.eye(n_columns) * rng.uniform(1, 2, n_columns) + rng.uniform(0.4, 0.8)
    return rng.normal(size=(n_rows, n_columns)) @ mixing + rng.uniform(3, 9, n_columns)


def _clusters(rng: np.random.Generator, sizes: list[int], n_columns: int) -> tuple[Floats, ...]:
    """Return rows, and the centres and covariances of the clusters that they form."""
    parts = [_tilted(rng, size, n_columns) for size in sizes]
    for number, part in enumerate(parts):
        part[:, 0] += 25 * number
    centres, covariances = zip(*map(mean_and_covariance, parts), strict=True)
    return np.vstack(parts), np.array(centres), np.array(covariances)


class Distance(FunctionTask):
    name = "distance"
    lesson = "That is the squared Mahalanobis distance, in any number of columns."
    hints = (
        "Subtract the centre from every row first. The result has the shape of X.",
        "For one row d of that result, the answer is d @ np.linalg.inv(covariance) @ d.",
        "For all rows D at once, multiply D @ inverse by D with *, and sum along axis=1.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        tables = [_tilted(rng, 12, 2), _tilted(rng, 15, 3)]
        self.calls = [(X, *mean_and_covariance(X)) for X in tables]
        self.data = self.calls[0]

    def solve(self, *arguments: Any) -> Floats:
        return squared_distances(*arguments)

    def slips(self, *arguments: Any) -> dict[str, Any]:
        X, centre, covariance = arguments
        inverse, deviations = np.linalg.inv(covariance), X - centre
        return {
            "These are the distances. Leave out the square root.": self.solve(*arguments) ** 0.5,
            "These are squared Euclidean distances: the covariance plays no part in them.": (
                np.square(deviations).sum(axis=1)
            ),
            "You multiply by the covariance. A wide spread should shorten a distance: invert it.": (
                self.solve(X, centre, inverse)
            ),
            "1 / covariance inverts each entry. You need the inverse of the matrix.": (
                (deviations @ (1 / covariance) * deviations).sum(axis=1)
            ),
            "You scale each column, but ignore the correlation between the columns.": (
                np.square(deviations) @ (1 / np.diag(covariance))
            ),
            "You measure from the origin. Subtract the centre.": (
                self.solve(X, 0 * centre, covariance)
            ),
            "That sums down the columns. Sum along each row, with axis=1.": (
                (deviations @ inverse * deviations).sum(axis=0)
            ),
            "This matrix pairs every row with every other. You want only its diagonal.": (
                deviations @ inverse @ deviations.T
            ),
        }


class Limit(FunctionTask):
    name = "limit"
    lesson = "The limit grows with n, because more rows reach further by chance."
    hints = (
        "If each of n rows stays inside with chance q, what is the chance that all of them do?",
        "Solve q ** n = 1 - alpha for q.",
        "The limit is the q quantile of the chi-square law: chi2.ppf(q, df=p).",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self.calls = [(0.1, int(rng.integers(40, 90)), 3), (0.05, int(rng.integers(200, 900)), 5)]
        self.data = self.calls[0]

    def solve(self, *arguments: Any) -> Any:
        alpha, n, p = arguments
        return chi_square_limit(per_row_level(alpha, n), p)

    def slips(self, *arguments: Any) -> dict[str, Any]:
        alpha, n, p = arguments
        level = per_row_level(alpha, n)
        return {
            f"That is the limit for one row. It would flag about {alpha * n:.0f} of {n} clean "
            "rows. Bring n into it.": chi2.isf(alpha, p),
            "That is Bonferroni's alpha / n: close, and a little too cautious. Use the exact "
            "chance that n independent rows all stay inside.": chi2.isf(alpha / n, p),
            "That is the lower tail. Outliers have large distances.": chi2.ppf(level, p),
            "That is the lower tail, and for one row. Outliers have large distances.": (
                chi2.ppf(alpha, p)
            ),
            "Put brackets around 1 / n: ** comes before /.": chi2.ppf((1 - alpha) / n, p),
            "You raise 1 - alpha to the power n. Solve q ** n = 1 - alpha for q instead.": (
                chi2.ppf((1 - alpha) ** n, p)
            ),
            "You have swapped alpha and 1 - alpha.": self.solve(1 - alpha, n, p),
            "Leave out the square root: the distances are squared.": chi2.isf(level, p) ** 0.5,
            "The degrees of freedom are p, not p - 1.": chi2.isf(level, p - 1),
            "That is the chance for one row. Now turn it into a quantile.": 1 - level,
        }


class EveryCluster(FunctionTask):
    name = "every-cluster"
    lesson = "That is step 2: one cluster that accepts a row is enough to clear it."
    builds_on = "distance"
    hints = (
        "Use your squared_distances once for each cluster.",
        "That gives k arrays of True or False, for 'beyond this cluster's limit'.",
        "Combine them with np.all(..., axis=0).",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self.calls = []
        for sizes in ([20, 15], [15, 20, 15]):
            X, centres, covariances = _clusters(rng, sizes, 2)
            # Rows at these distances tell a limit on squares from one on roots.
            reach = (
                np.array([[3.4], [5.0], [7.0], [30.0]]) * np.linalg.cholesky(covariances[0])[:, 1]
            )
            X = rng.permutation(np.vstack([X, centres[0] + reach]))
            self.calls.append((X, centres, covariances, np.array([13.0, 10.0, 9.0][: len(sizes)])))
        self.data = self.calls[0]

    def solve(self, *arguments: Any) -> Any:
        return (self._ratios(*arguments) > 1).all(axis=0)

    def slips(self, *arguments: Any) -> dict[str, Any]:
        *model, limits = arguments
        beyond = self._ratios(*arguments) > 1
        return {
            "You flag a row that is beyond any cluster. But every row is far from the clusters "
            "that it is not in.": beyond.any(axis=0),
            "That is the wrong way round: True should mean an outlier.": ~beyond.all(axis=0),
            "The limits are for squared distances. Take no root.": self.solve(*model, limits**2),
            "That gives one answer for each cluster. Combine along the other axis.": (
                beyond.all(axis=1)
            ),
            "These are the positions of the outliers. Return True or False for every row.": (
                np.flatnonzero(beyond.all(axis=0))
            ),
            "Only the first cluster is tested.": beyond[0],
            "Only the last cluster counts. Does your loop overwrite its result?": beyond[-1],
        }

    @staticmethod
    def _ratios(X: Floats, centres: Floats, covariances: Floats, limits: Floats) -> Floats:
        return Gaussians.of(centres, covariances).squared_distances(X) / limits[:, None]


class Aic(FunctionTask):
    name = "aic"
    lesson = "That is the paper's criterion: fit, plus a price for each mean and covariance."
    builds_on = "distance"
    hints = (
        "multivariate_normal(centre, covariance).pdf(X) is one cluster's density at every row.",
        "Weight each density by size / sum(sizes), add over clusters, and only then take logs.",
        "Each cluster has p + p * (p + 1) / 2 parameters, and each parameter costs 2.",
    )

    def __init__(self, rng: np.random.Generator) -> None:
        self.calls = []
        for sizes, n_columns in (([30, 20, 14], 2), ([25, 18], 3)):
            # One row more than the clusters hold: removed rows count in the sum.
            X, centres, covariances = _clusters(rng, sizes, n_columns)
            X = np.vstack([X, centres[0] + 4 * np.linalg.cholesky(covariances[0])[:, -1]])
            self.calls.append((X, np.array(sizes), centres, covariances))
        self.data = self.calls[0]

    def solve(self, *arguments: Any) -> float:
        return sum(self._terms(*arguments))

    def slips(self, *arguments: Any) -> dict[str, Any]:
        X, sizes, *_ = arguments
        (n, p), k = X.shape, len(sizes)
        misfit, price = self._terms(*arguments)
        return {
            "The fit is right, but the price of the parameters is missing.": misfit,
            "The log-likelihood has the wrong sign. A better fit must lower AIC.": price - misfit,
            "The log-likelihood is multiplied by -2, not by -1.": misfit / 2 + price,
            "Each parameter costs 2, not 1.": misfit + price / 2,
            "You pay for one cluster, and there are k.": misfit + price / k,
            "A covariance is symmetric, so it has fewer than p * p parameters.": (
                misfit + 2 * k * (p + p * p)
            ),
            "The textbook AIC also pays for the k - 1 weights. The paper's does not.": (
                misfit + price + 2 * (k - 1)
            ),
            "A price of log(n) for each parameter makes it BIC.": misfit + price * np.log(n) / 2,
            "The clusters differ in size, so they need different weights.": (
                self.solve(X, np.ones(k), *arguments[2:])
            ),
            "The densities need weights that add up to 1.": (
                self.solve(X, np.ones(k), *arguments[2:]) - 2 * n * np.log(k)
            ),
            "Divide the sizes by their sum. len(X) also counts removed rows.": (
                misfit + price - 2 * n * np.log(sizes.sum() / n)
            ),
        }

    @staticmethod
    def _terms(X: Floats, sizes: Floats, centres: Floats, shapes: Floats) -> tuple[float, float]:
        clusters, p = Gaussians.of(centres, shapes), X.shape[1]
        densities = np.exp(clusters.log_peaks()[:, None] - clusters.squared_distances(X) / 2)
        return -2 * np.log(sizes / sizes.sum() @ densities).sum(), len(sizes) * p * (p + 3)
