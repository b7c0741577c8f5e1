"""Run the study: 3 clusterers x 3 estimators x k = 1 to 6, on draws of each situation."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from tqdm.auto import tqdm

from ..datasets import make_situation
from ..detectors.mahalanobis import ClusterMahalanobis
from ..detectors.mahalanobis.settings import CLUSTERERS, COVARIANCES
from ..detectors.shared_work import SharedWork
from ..messages.parameters import check_number
from .results import COMBINATION, StudyResult

# Enough to keep a worker busy, and few enough to move the progress bar every second or two.
_RUNS_PER_WORKER = 8


def run_once(situation: int, run: int, random_state: int = 0) -> pd.DataFrame:
    """Return the rows of `StudyResult.runs` for one data set, which these arguments fix."""
    rng = np.random.default_rng([random_state, situation, run])
    X = make_situation(situation, rng)[["x1", "x2"]].to_numpy()
    shared = SharedWork()
    rows = []
    for clusterer, covariance in product(CLUSTERERS, COVARIANCES):
        detector = ClusterMahalanobis.paper(clusterer=clusterer, covariance=covariance)
        aic = detector.fit(X, shared=shared).criteria_["aic"]
        rows.append((situation, run, clusterer, covariance, aic.idxmin(), aic.min()))
    frame = pd.DataFrame(rows, columns=["situation", "run", *COMBINATION, "k", "aic"])
    return frame.assign(best=frame.index == frame.aic.idxmin())


def run_study(
    situations: Iterable[int] = (1, 2, 3, 4),
    n_runs: int = 100,
    *,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: bool = True,
) -> StudyResult:
    """Run the paper's simulation study.

    Parameters
    ----------
    situations : iterable of int
    n_runs : int
        Data sets for each situation. The paper drew 100.
    n_jobs : int or None
        Workers, as joblib counts them. Any joblib backend serves, Dask's included, and the result
        depends on neither.
    random_state : int
    progress : bool
        Whether to show a progress bar.
    """
    check_number("n_runs", n_runs, 1, whole=True)
    tasks = [
        delayed(run_once)(situation, run, random_state)
        for run, situation in product(range(n_runs), situations)
    ]
    frames: list[pd.DataFrame] = []
    # Not every backend can hand results over one at a time, so progress is counted in batches.
    size = _RUNS_PER_WORKER * effective_n_jobs(n_jobs)
    with (
        Parallel(n_jobs) as workers,
        tqdm(total=len(tasks), unit="run", disable=not progress) as bar,
    ):
        for start in range(0, len(tasks), size):
            frames += workers(tasks[start : start + size])
            bar.update(len(frames) - start)
    return StudyResult(pd.concat(frames, ignore_index=True))
