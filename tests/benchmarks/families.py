"""Generated tables with known answers. Each family maps a seed to (rows, planted mask, true k)."""

from functools import partial

import numpy as np

from notebook_outliers.datasets import make_situation


def _clean(X, k=None):
    return X, np.zeros(len(X), dtype=bool), k


def _planted(good, bad):
    return np.vstack([good, bad]), np.arange(len(good) + len(bad)) >= len(good), None


def _direction(rng, *shape):
    vectors = rng.normal(size=shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def situation(number, seed):
    frame = make_situation(number, seed)
    k = {1: 3, 3: 2}.get(number)
    return frame[["x1", "x2"]].to_numpy(), (frame.group == "outlier").to_numpy(), k


def normal(n, p, seed):
    rng = np.random.default_rng(seed)
    return _clean(rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) / p), 1)


def blobs(sizes, p, seed):
    """Unit blobs whose centres are at least eight standard deviations apart."""
    rng = np.random.default_rng(seed)
    centres = []
    reach = 8 * len(sizes) ** (1 / p)
    while len(centres) < len(sizes):
        centre = rng.uniform(-reach, reach, p)
        if all(np.linalg.norm(centre - other) > 8 for other in centres):
            centres.append(centre)
    X = np.repeat(centres, sizes, axis=0) + rng.normal(size=(sum(sizes), p))
    return _clean(X, len(sizes))


def unequal_spreads(seed):
    X = np.random.default_rng(seed).normal(size=(460, 2))
    shapes = np.repeat([[1, 0, 0], [0.5, 9, 0], [2.5, 0, 18]], [300, 100, 60], axis=0)
    return _clean(X * shapes[:, :1] + shapes[:, 1:], 3)


def blobs_in_a_row(p, seed):
    """Only the first column tells the blobs apart."""
    X = np.random.default_rng(seed).normal(size=(180, p))
    X[:, 0] += np.repeat([0, 10, 20], 60)
    return _clean(X, 3)


def student(n, p, joint, seed):
    rng = np.random.default_rng(seed)
    return _clean(rng.normal(size=(n, p)) / np.sqrt(rng.chisquare(5, (n, 1 if joint else p)) / 5))


def log_normal(n, p, sigma, seed):
    return _clean(np.random.default_rng(seed).lognormal(0, sigma, (n, p)))


def banana(n, seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, n))
    return _clean(np.column_stack([x, x**2 + 0.3 * noise]))


def _strays(good, groups, count, rng):
    """Uniform rows around the table, at least six standard deviations from every group."""
    low, high = good.min(axis=0), good.max(axis=0)
    rows = rng.uniform(low - (high - low) / 2, high + (high - low) / 2, (200 * count, len(low)))
    for group in groups:
        gaps = rows - group.mean(axis=0)
        rows = rows[np.sum(gaps @ np.linalg.inv(np.cov(group.T)) * gaps, axis=1) > 36]
    return rows[:count]


def scattered_around_bars(count, seed):
    good = situation(1, seed)[0]
    return _planted(good, _strays(good, np.split(good, 3), count, np.random.default_rng([seed, 1])))


def scattered_around_normal(n, p, count, seed):
    rng = np.random.default_rng(seed)
    bad = _direction(rng, count, p) * rng.uniform(7, 12, (count, 1))
    return _planted(rng.normal(size=(n, p)), bad)


def masked(n, p, count, distance, spread, seed):
    rng = np.random.default_rng(seed)
    bad = distance * _direction(rng, p) + spread * rng.normal(size=(count, p))
    return _planted(rng.normal(size=(n, p)), bad)


def masked_beside_blobs(p, count, seed):
    rng = np.random.default_rng(seed)
    good = blobs_in_a_row(p, [seed, 1])[0]
    bad = 0.3 * rng.normal(size=(count, p))
    bad[:, -1] += 10
    return _planted(good, bad)


def clustered_with_strays(n, p, seed):
    """Three stretched clusters and 1% of stray rows: the tables that speed is measured on."""
    rng = np.random.default_rng(seed)
    sizes = rng.multinomial(n - max(n // 100, 1), [0.45, 0.33, 0.22])
    good = blobs(sizes, p, seed)[0] @ (np.eye(p) + rng.normal(size=(p, p)) / p)
    return _planted(good, rng.uniform(-2, 2, (n - len(good), p)) * np.ptp(good, axis=0))


NORMAL = {
    f"normal {n}x{p}": partial(normal, n, p)
    for n, p in [(30, 2), (30, 4), (60, 5), (150, 2), (500, 5), (5000, 10)]
}
CLEAN = {
    "situation 1": partial(situation, 1),
    "situation 3": partial(situation, 3),
    **NORMAL,
    "blobs 3x100, 2 columns": partial(blobs, [100] * 3, 2),
    "blobs 300/100/60, 2 columns": partial(blobs, [300, 100, 60], 2),
    "blobs 300/100/60, 5 columns": partial(blobs, [300, 100, 60], 5),
    "blobs 300/100/60 of spread 1/0.5/2.5": unequal_spreads,
    "blobs 6x50, 3 columns": partial(blobs, [50] * 6, 3),
    "blobs 3x60 in a row, 4 columns": partial(blobs_in_a_row, 4),
    "blobs 10x50, 2 columns": partial(blobs, [50] * 10, 2),
    "blobs 10x200, 5 columns": partial(blobs, [200] * 10, 5),
}
NOT_NORMAL = {
    "t(5) 200x2": partial(student, 200, 2, False),
    "t(5) 1000x5": partial(student, 1000, 5, False),
    "joint t(5) 500x2": partial(student, 500, 2, True),
    "joint t(5) 2000x5": partial(student, 2000, 5, True),
    "log-normal 300x2, sigma 0.5": partial(log_normal, 300, 2, 0.5),
    "log-normal 300x3, sigma 1": partial(log_normal, 300, 3, 1),
    "log-normal 2000x5, sigma 1": partial(log_normal, 2000, 5, 1),
    "banana 300": partial(banana, 300),
    "banana 2000": partial(banana, 2000),
}
CONTAMINATED = {
    "situation 2": partial(situation, 2),
    "situation 4": partial(situation, 4),
    "situation 1 + 15 scattered": partial(scattered_around_bars, 15),
    "normal 500x5 + 25 scattered": partial(scattered_around_normal, 500, 5, 25),
    "normal 100x2 + 5 scattered": partial(scattered_around_normal, 100, 2, 5),
    "normal 34x5 + 6 masked at 12": partial(masked, 34, 5, 6, 12, 1),
    "normal 180x3 + 20 masked at 8": partial(masked, 180, 3, 20, 8, 1),
    "blobs 3x60 + 7 masked at 10": partial(masked_beside_blobs, 4, 7),
    "normal 170x5 + 30 tight at 10": partial(masked, 170, 5, 30, 10, 0.2),
}
