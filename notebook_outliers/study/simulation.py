"""Run the study: 3 clusterers x 3 estimators x k = 1 to 6, on draws of each situation."""

from collections.abc import Iterable
from itertools import product
from numbers import Integral

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm.auto import tqdm

from ..datasets import make_situation
from ..detectors.mahalanobis.detector import ClusterMahalanobis
from ..detectors.mahalanobis.settings import CLUSTERERS, COVARIANCES
from ..detectors.shared_work import SharedWork
from .results import COMBINATION, StudyResult


def run_once(situation: int, run: int, random_state: int = 0) -> pd.DataFrame:
    """Return the rows of `StudyResult.runs` for one data set, which these arguments fix."""
    rng = np.random.default_rng([random_state, situation, run])
    X = make_situation(situation, rng)[["x1", "x2"]].to_numpy()
    shared = SharedWork()
    rows = []
    for clusterer, covariance in product(CLUSTERERS, COVARIANCES):
        detector = ClusterMahalanobis.paper(clusterer=clusterer, covariance=covariance)
        _, search = detector.search(X, shared)
        aic = search.best.criteria["aic"]
        rows.append((situation, run, clusterer, covariance, search.best_k, aic))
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
    if not isinstance(n_runs, Integral) or n_runs < 1:
        raise ValueError(f"n_runs must be a whole number from 1 up, not {n_runs!r}.")
    tasks = list(product(range(n_runs), situations))
    runs = Parallel(n_jobs, return_as="generator")(
        delayed(run_once)(situation, run, random_state) for run, situation in tasks
    )
    frames = list(tqdm(runs, total=len(tasks), unit="run", disable=not progress))
    return StudyResult(pd.concat(frames, ignore_index=True))
