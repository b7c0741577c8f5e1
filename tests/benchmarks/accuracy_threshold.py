"""How well ThresholdGraph finds planted noise and clusters, beside scikit-learn's HDBSCAN."""

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, f1_score

from notebook_outliers import ThresholdGraph
from notebook_outliers.datasets.shapes import make_shapes, scatter_noise
from notebook_outliers.detectors.shared_work import SharedWork

from .markdown import print_table

SHAPES = ("blobs", "moons", "circles")
NOISE_SHARES = (0.01, 0.05, 0.1, 0.2)
TABLES_PER_CELL = {200: 20, 1000: 8, 5000: 2}
NORMAL_TABLES = {
    **{f"p = {p}": np.eye(p) for p in (1, 2, 5, 20)},
    **{f"p = 2, r = {r}": np.linalg.cholesky([[1, r], [r, 1]]).T for r in (0.95, 0.999)},
}
UNEVEN_TABLES = {
    "five-point scales": lambda rng, n: rng.normal(3, 1.1, (n, 5)).round().clip(1, 5),
    "counts": lambda rng, n: rng.poisson([2, 5, 20], (n, 3)),
    "a count, a normal column and a flag": lambda rng, n: np.column_stack(
        [rng.poisson(3, n), rng.normal(size=n), rng.integers(2, size=n)]
    ),
    "two normal columns and six rare flags": lambda rng, n: np.column_stack(
        [rng.normal(size=(n, 2)), rng.random((n, 6)) < [0.3, 0.2, 0.1, 0.1, 0.05, 0.05]]
    ),
    "log-normal": lambda rng, n: rng.lognormal(size=(n, 2)),
    "log-normal pay and whole years": lambda rng, n: np.column_stack(
        [rng.lognormal(6, 0.7, n).round(), rng.binomial(18, 0.7, n), rng.integers(50, size=n)]
    ),
    "mostly zero": lambda rng, n: np.column_stack(
        [rng.exponential(size=n) * (rng.random(n) < 0.3), rng.normal(size=n).round(1)]
    ),
}
METHODS = {
    "default": lambda X: ThresholdGraph().fit(X).cluster_labels_,
    "paper": lambda X: ThresholdGraph.paper(search="exact").fit(X).cluster_labels_,
    "HDBSCAN": lambda X: HDBSCAN(copy=True).fit_predict(X),
}


def standard(shape, n_rows, share, rng):
    frame = make_shapes(shape, n_rows, share, random_state=rng)
    truth = np.where(frame["group"] == "outlier", -1, pd.factorize(frame["group"])[0])
    return frame[["x1", "x2"]].to_numpy(), truth


def variant(spread=1.0, margin=0.5, clearance=0.0, blob_centres=((-5, -5), (0, 4), (6, -2))):
    """Return a generator like `standard`, with scikit-learn's shapes at other settings."""

    def draw(shape, n_rows, share, rng):
        n_noise, seed = round(n_rows * share), int(rng.integers(2**31))
        n_good, sigma = n_rows - n_noise, spread * (0.8 if shape == "blobs" else 0.05)
        if shape == "blobs":
            X, y = make_blobs(n_good, centers=blob_centres, cluster_std=sigma, random_state=seed)
        elif shape == "moons":
            X, y = make_moons(n_good, noise=sigma, random_state=seed)
        else:
            X, y = make_circles(n_good, noise=sigma, factor=0.5, random_state=seed)
        noise = scatter_noise(
            X, n_noise, clearance=clearance * sigma, margin=margin, random_state=rng
        )
        return np.vstack([X, noise]), np.append(y, [-1] * n_noise)

    return draw


VARIANTS = {
    "noise may fall on the clusters": variant(),
    "the same, in a box 1.2 times as wide as they are": variant(margin=0.1),
    "the same, in a box 4 times as wide": variant(margin=1.5),
    "noise 3 sigma clear, box 1.2 times as wide": variant(margin=0.1, clearance=3),
    "clusters 0.4 times as thick": variant(spread=0.4, clearance=2),
    "clusters 1.6 times as thick": variant(spread=1.6, clearance=2),
    "four blobs at random centres, which may overlap": variant(clearance=2, blob_centres=4),
}


def mean_scores(method, draw, n_rows, seed, n_tables):
    """Return F1 of the flags, and the adjusted Rand index with and without the noise rows."""
    rng, scores = np.random.default_rng(seed), []
    for shape in SHAPES:
        for share in NOISE_SHARES * n_tables:
            X, truth = draw(shape, n_rows, share, rng)
            found, good = METHODS[method](X), truth >= 0
            scores.append(
                (
                    f1_score(~good, found < 0),
                    adjusted_rand_score(truth, found),
                    adjusted_rand_score(truth[good], found[good]),
                )
            )
    return np.mean(scores, axis=0)


def by_rows(method, draw):
    means = {
        n: mean_scores(method, draw, n, 7000 + n, count) for n, count in TABLES_PER_CELL.items()
    }
    return {f"{n:,} rows": " / ".join(f"{mean:.2f}" for mean in means[n]) for n in means}


def false_alarms():
    rng = np.random.default_rng(7001)
    for n_rows, n_tables in ((50, 200), (200, 200), (1000, 100), (5000, 20)):
        row = {"rows": f"{n_rows:,}"}
        for name, mixing in NORMAL_TABLES.items():
            tables = (rng.normal(size=(n_rows, len(mixing))) @ mixing for _ in range(n_tables))
            shares = np.array([ThresholdGraph().fit(X).is_outlier_.mean() for X in tables])
            row[name] = f"{shares.mean():.2%} ({np.mean(shares > 0.01):.0%})"
        yield row


def uneven_tables():
    rng = np.random.default_rng(7004)
    for name, draw in UNEVEN_TABLES.items():
        row = {"columns": name}
        for n_rows, n_tables in ((200, 40), (2000, 20), (10_000, 5)):
            shares, found = [], []
            for X in (draw(rng, n_rows).astype(float) for _ in range(n_tables)):
                shares.append(ThresholdGraph().fit(X).is_outlier_.mean())
                X[0, 0] = 5 * X[:, 0].max()
                found.append(ThresholdGraph().fit(X).is_outlier_[0])
            row[f"{n_rows:,} rows"] = f"{np.mean(shares):.2%} / {np.mean(found):.0%}"
        yield row


def genetic_agreement():
    rng = np.random.default_rng(7002)
    for n_rows in TABLES_PER_CELL:
        same = []
        for seed in range(60):
            X, _ = standard(SHAPES[seed % 3], n_rows, NOISE_SHARES[seed % 4], rng)
            shared = SharedWork()
            exact = ThresholdGraph().fit(X, shared=shared)
            genetic = ThresholdGraph(search="genetic", random_state=seed).fit(X, shared=shared)
            same.append(genetic.threshold_ == exact.threshold_)
        yield {"rows": f"{n_rows:,}", "runs that end on the exact optimum": f"{np.mean(same):.0%}"}


def approximation_error():
    rng = np.random.default_rng(7003)
    for n_rows, n_columns in ((150_000, 10), (100_000, 50)):
        X, _ = make_blobs(n_rows, n_columns, centers=4, random_state=n_columns)
        X[: n_rows // 100] += rng.normal(0, 3, (n_rows // 100, n_columns))
        shared, trees = SharedWork(), ("exact", "approximate")
        exact, rough = (ThresholdGraph(tree=tree).fit(X, shared=shared) for tree in trees)
        pairs = (ThresholdGraph(tree=tree, min_cluster_size=2) for tree in trees)
        nearest = [detector.fit(X, shared=shared).merge_heights_ for detector in pairs]
        yield {
            "table": f"{n_rows:,} x {n_columns}",
            "rows linked to their nearest": f"{np.mean(nearest[0] == nearest[1]):.1%}",
            "extra length": f"{rough.links_.lengths.sum() / exact.links_.lengths.sum() - 1:.2%}",
            "flagged by the exact tree": int(exact.is_outlier_.sum()),
            "verdicts that differ": int((exact.is_outlier_ != rough.is_outlier_).sum()),
        }


def show(title, rows):
    print(f"{title}\n")
    print_table(list(rows[0]), [row.values() for row in rows])


def main():
    show(
        "make_shapes: F1 / adjusted Rand / adjusted Rand without the noise rows",
        [{"method": method, **by_rows(method, standard)} for method in METHODS],
    )
    show(
        "Other generators",
        [
            {"tables": name, "method": method, **by_rows(method, draw)}
            for name, draw in VARIANTS.items()
            for method in ("default", "HDBSCAN")
        ],
    )
    show("Clean normal tables: rows flagged (tables above 1%)", list(false_alarms()))
    show("Lattice and skewed tables: clean rows flagged / wild cells found", list(uneven_tables()))
    show("The genetic search on the default fitness", list(genetic_agreement()))
    show("The approximate tree", list(approximation_error()))


if __name__ == "__main__":
    main()
