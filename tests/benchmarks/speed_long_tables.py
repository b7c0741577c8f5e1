"""Consensus and ThresholdGraph on a million rows, and ThresholdGraph on thousands of columns."""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

import notebook_outliers as nbo

from .families import clustered_with_strays
from .timing import Comparison, seconds

N_ROWS = 1_000_000


def _fit(detector, n_columns):
    X = clustered_with_strays(N_ROWS, n_columns, seed=11)[0]
    start = time.process_time()
    detector.fit_predict(X)
    unit = 1 if sys.platform == "darwin" else 1024
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def in_a_new_process(detector, n_columns):
    """Return the processor time of a fit, and the most memory that its whole process held."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_fit, detector, n_columns).result()


def million_rows():
    for n_columns, contestants in (
        (6, [(nbo.Consensus(), 1), (nbo.ThresholdGraph(), 0.4)]),
        (10, [(nbo.ThresholdGraph(), None)]),
    ):
        peer, _ = in_a_new_process(IsolationForest(), n_columns)
        for detector, target in contestants:
            ours, memory = in_a_new_process(detector, n_columns)
            work = f"{type(detector).__name__} fit, {N_ROWS:,}x{n_columns}"
            yield Comparison(work, "IsolationForest", ours, peer, target, f"{memory / 1e9:.2f} GB")


def _explore(table):
    explorer = nbo.explore(table, nbo.ThresholdGraph())
    assert explorer.report.is_outlier.any()
    explorer.close()


def ten_times_the_columns():
    values = np.random.default_rng(11).normal(size=(500, 2000))
    values[:5] += 3
    wide = pd.DataFrame(values).add_prefix("x")
    narrow = wide.iloc[:, :200].copy()
    calls = {
        "detect": lambda table: nbo.detect(table, nbo.ThresholdGraph()),
        "detect and repr": lambda table: repr(nbo.detect(table, nbo.ThresholdGraph())),
        "explore": _explore,
    }
    for name, call in calls.items():
        small, large = (seconds(lambda t=table, call=call: call(t)) for table in (narrow, wide))
        yield Comparison(
            f"ThresholdGraph, {name}, 500x2,000",
            "15 times the same at 200 columns",
            large,
            15 * small,
            1,
            f"{large / small:.0f} times as long",
        )


def comparisons():
    yield from million_rows()
    yield from ten_times_the_columns()
