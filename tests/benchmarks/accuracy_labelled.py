"""Our detectors beside scikit-learn's and PyOD's, on a folder of .npz files with `X` and `y`.

python -m tests.benchmarks.accuracy_labelled [FOLDER]    (default: $NBO_LABELLED_DATA)
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pyod.models.cblof import CBLOF
from pyod.models.ecod import ECOD
from pyod.models.knn import KNN
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

import notebook_outliers as nbo
from tests.benchmarks.markdown import print_table

MOST_ROWS = 10_000
MEASURES = ["ROC AUC", "Average precision", "F1"]


def labelled_sets(folder):
    for path in sorted(Path(folder).glob("*.npz")):
        with np.load(path) as arrays:
            X, y = arrays["X"], arrays["y"]
        if len(X) > MOST_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(len(X), MOST_ROWS, replace=False))
            X, y = X[rows], y[rows]
        yield path.stem, scale(X), y


def figures(y, scores, flagged):
    return roc_auc_score(y, scores), average_precision_score(y, scores), f1_score(y, flagged)


def ours(detector, X):
    detector.fit(X)
    return detector.outlier_scores_, detector.is_outlier_


def scikit_learn(detector, X):
    flagged = detector.fit_predict(X) == -1
    if isinstance(detector, LocalOutlierFactor):
        return -detector.negative_outlier_factor_, flagged
    return -detector.score_samples(X), flagged


def pyod(detector, X):
    detector.fit(X)
    return detector.decision_scores_, detector.labels_


def peers():
    return [
        (IsolationForest(random_state=0), scikit_learn),
        (LocalOutlierFactor(), scikit_learn),
        (EllipticEnvelope(random_state=0), scikit_learn),
        (KNN(), pyod),
        (ECOD(), pyod),
        (CBLOF(random_state=0), pyod),
    ]


def measure(folder, contestants):
    """Return the three measures for each set and detector."""
    rows = []
    for name, X, y in labelled_sets(folder):
        for detector, run in contestants:
            with warnings.catch_warnings(action="default" if run is ours else "ignore"):
                scores, flagged = run(detector, X)
            rows.append((name, type(detector).__name__, *figures(y, scores, flagged)))
    return pd.DataFrame(rows, columns=["set", "detector", *MEASURES])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=os.environ.get("NBO_LABELLED_DATA"))
    folder = parser.parse_args().folder
    if not folder or not any(Path(folder).glob("*.npz")):
        parser.error("name a folder of .npz files, or set NBO_LABELLED_DATA")
    own = [nbo.Consensus(), nbo.ClusterMahalanobis(), nbo.ThresholdGraph()]
    results = measure(folder, [(detector, ours) for detector in own] + peers())
    for name in MEASURES:
        table = results.pivot_table(name, "set", "detector", sort=False)
        table.loc["**mean**"] = table.mean()
        rows = [
            [label, *(f"**{x:.3f}**" if x == row.max() else f"{x:.3f}" for x in row)]
            for label, row in table.iterrows()
        ]
        print_table([name, *table.columns], rows)


if __name__ == "__main__":
    main()
