"""The search for the subset of minimum covariance determinant (Rousseeuw and Van Driessen 1999)."""

import numpy as np

from .arrays import Floats, Ints
from .gaussians import Gaussians, mean_and_covariance
from .progress import checkpoint
from .quadratic import QuadraticFeatures

_RIDGE = 1e-9
_FEATURE_CELLS = 2**21
_MOST_ROWS = 8000
_MAX_STEPS = 100


def smallest_subset(Z: Floats, size: int, n_starts: int, rng: np.random.Generator) -> Ints:
    """Return the positions of the `size` standardised rows of least covariance determinant.

    Many starts take two steps on a few hundred rows, and ever fewer go on to ever more rows.
    """
    n_rows, n_columns = Z.shape
    n_features = (n_columns + 1) * (n_columns + 2) // 2
    first_rows = max(300, 5 * n_columns)
    most_rows = max(min(_FEATURE_CELLS // n_features, _MOST_ROWS), first_rows)
    sample = Z[rng.choice(n_rows, min(n_rows, most_rows), replace=False)]
    share = size / n_rows

    # The cost of a start grows as the cube of the columns, and its chance of being clean shrinks.
    n_starts = max(min(n_starts, _FEATURE_CELLS // (16 * n_features)), 4)
    features = QuadraticFeatures(sample[:first_rows])
    forms = _concentrate(features, _starts(features, n_starts, rng), share, 2, n_starts // 10 + 1)
    if n_rows > first_rows:
        features = QuadraticFeatures(sample[: 7 * first_rows])
        forms = _concentrate(features, forms, share, 3, n_starts // 50 + 1)
    if len(sample) > 7 * first_rows:
        features = QuadraticFeatures(sample)
        forms = _concentrate(features, forms, share, 4, n_starts // 150 + 1)
    best = _concentrate(features, forms, share, _MAX_STEPS, 1)
    nearest = np.argsort(features.evaluate(best)[0])[: round(share * features.n_rows)]
    return _polish(Z, sample[nearest], size)


def _starts(features: QuadraticFeatures, n_starts: int, rng: np.random.Generator) -> Floats:
    """Return forms fitted to p + 1 random rows each, to all rows, and to the central rows."""
    draws = rng.random((n_starts, features.n_rows))
    # The rows are standardised by medians, so those near the origin are seldom outliers. With many
    # columns this is the start that stays clean.
    draws[1] = np.square(features.values[1 : features.n_columns + 1]).sum(axis=0)
    chosen = draws <= np.partition(draws, features.n_columns)[:, [features.n_columns]]
    chosen[0] = True
    chosen[1] = draws[1] <= np.median(draws[1])
    return features.forms(features.sums(chosen.astype(float)), 1e-6)[0]


def _concentrate(
    features: QuadraticFeatures, forms: Floats, share: float, max_steps: int, n_best: int
) -> Floats:
    """Refit each form to its nearest rows, again and again, and return the best distinct ones."""
    last = round(share * features.n_rows) - 1
    objectives = np.full(forms.shape[1], np.inf)
    moving = np.arange(forms.shape[1])
    for step in range(max_steps):
        checkpoint("Finding the tightest rows", step / max_steps)
        distances = features.evaluate(forms[:, moving])
        np.less_equal(distances, np.partition(distances, last)[:, [last]], out=distances)
        forms[:, moving], reached = features.forms(features.sums(distances), _RIDGE)
        improved = reached < objectives[moving] - 1e-12
        objectives[moving] = reached
        moving = moving[improved]
        if not len(moving):
            break
    return forms[:, np.unique(objectives.round(10), return_index=True)[1][:n_best]]


def _polish(Z: Floats, rows: Floats, size: int) -> Ints:
    """Go on from the estimate of `rows`, exactly and on all of `Z`, until no step gains.

    Only rows near the boundary change sides, so the steps between full passes look at those alone.
    """
    gaussian = _gaussian(*mean_and_covariance(rows), size)
    margin = min(max(len(Z) // 25, 100), size - 1, len(Z) - size)
    subset, objective = np.arange(size), np.inf
    for step in range(_MAX_STEPS if margin else 0):
        checkpoint("Finding the tightest rows", step / _MAX_STEPS)
        distances = gaussian.squared_distances(Z)[0]
        nearer = np.argpartition(distances, size + margin - 1)[: size + margin]
        core, band = np.split(
            nearer[np.argpartition(distances[nearer], size - margin)], [size - margin]
        )
        inside, gaussian = _settle_band(Z.take(core, axis=0), Z[band], distances[band], margin)
        gain = objective - gaussian.log_determinants[0]
        if gain > 0:
            subset, objective = np.append(core, band[inside]), gaussian.log_determinants[0]
        # Another pass is needed only if the boundary moved through much of the band.
        moved = np.count_nonzero(distances[band[inside]] > np.median(distances[band]))
        if gain < 1e-9 or moved < margin / 10:
            break
    return np.sort(subset)


def _settle_band(
    core: Floats, band: Floats, distances: Floats, count: int
) -> tuple[Ints, Gaussians]:
    """Return the `count` rows of `band` that go best with `core`, and the Gaussian of them all."""
    size = len(core) + count
    origin, covariance = mean_and_covariance(core)
    core_scatter = covariance * (len(core) - 1)
    found: list[tuple[Ints, Gaussians]] = []
    for _ in range(_MAX_STEPS):
        inside = np.argpartition(distances, count - 1)[:count]
        deviations = band[inside] - origin
        shift = deviations.sum(axis=0) / size
        covariance = (core_scatter + deviations.T @ deviations) / size - np.outer(shift, shift)
        gaussian = _gaussian(origin + shift, covariance, size)
        if found and gaussian.log_determinants[0] > found[-1][1].log_determinants[0] - 1e-12:
            break
        found.append((inside, gaussian))
        distances = gaussian.squared_distances(band)[0]
        # A member has pulled the estimate its way. Allowing for that finds the exchanges that
        # lower the determinant where plain steps would stop (Hawkins 1994).
        distances[inside] *= 1 + distances[inside] / size * (1 - 1 / band.shape[1]) / 2
    return found[-1]


def _gaussian(centre: Floats, covariance: Floats, size: int) -> Gaussians:
    return Gaussians.of(centre[None], covariance[None], _RIDGE / size)
