"""Other libraries on a whole table. Each returns a score and a verdict for every row."""

import numpy as np
import pandas as pd
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale


def numbers_of(table):
    numbers = table.select_dtypes("number")
    numbers = numbers.loc[:, numbers.nunique() > 1]
    return numbers.fillna(numbers.median())


def full_matrix(table):
    """Return standardised numbers with medians in the gaps, and one-hot categories."""
    labels = table.select_dtypes(exclude="number")
    labels = labels.loc[:, labels.nunique() <= 60]
    parts = [pd.get_dummies(labels).to_numpy(float)] if labels.shape[1] else []
    return np.hstack([scale(numbers_of(table)), *parts])


def isolation_forest(table):
    forest = IsolationForest(random_state=0).fit(X := full_matrix(table))
    return -forest.score_samples(X), forest.predict(X) < 0


def local_outlier_factor(table):
    verdicts = (model := LocalOutlierFactor()).fit_predict(full_matrix(table))
    return -model.negative_outlier_factor_, verdicts < 0


def elliptic_envelope(table):
    envelope = EllipticEnvelope(random_state=0).fit(X := scale(numbers_of(table)))
    return -envelope.score_samples(X), envelope.predict(X) < 0


def outlier_tree(table):
    from outliertree import OutlierTree

    labels = table.select_dtypes(exclude=["number", "bool"]).columns
    table = table.astype(dict.fromkeys(labels, object))
    found = OutlierTree(nthreads=1).fit(table, outliers_print=None, return_outliers=True)
    # It scores only the rows that it flags, and lower is odder.
    chances = found["outlier_score"].to_numpy(float)
    return np.nan_to_num(2 - chances), ~np.isnan(chances)


def ddc(table):
    from robpy.outliers import DDC

    numbers = table.select_dtypes("number")
    quartiles = numbers.quantile([0.25, 0.75])
    usable = (numbers.nunique() > 3) & (quartiles.iloc[1] > quartiles.iloc[0])
    model = DDC().fit(numbers.loc[:, usable].astype(float))
    residuals = np.nan_to_num(np.abs(np.asarray(model.standardized_residuals_, dtype=float)))
    return residuals.max(axis=1), np.asarray(model.cellwise_outliers_).any(axis=1)


PEERS = {
    "OutlierTree": outlier_tree,
    "DDC": ddc,
    "EllipticEnvelope": elliptic_envelope,
    "IsolationForest": isolation_forest,
    "LocalOutlierFactor": local_outlier_factor,
}
