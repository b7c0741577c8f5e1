"""False alarms, the choice of k and the outliers found, on generated tables.

python -m tests.benchmarks.accuracy_mahalanobis [--seeds 200] [--first-seed 20000] [--no-cells]
"""

import argparse

import numpy as np
from joblib import Parallel, delayed

from notebook_outliers import ClusterMahalanobis, detect
from tests.benchmarks import families
from tests.benchmarks.markdown import print_table


def one_run(family, seed, parameters, with_cells):
    X, planted, true_k = family(seed)
    detector = ClusterMahalanobis(**parameters)
    if with_cells:
        report = detect(X, detector)
        detector, flagged = report.detector, report.is_outlier
    else:
        flagged = detector.fit(X).is_outlier_
    found = flagged[planted].mean() if planted.any() else np.nan
    right_k = detector.best_k_ == true_k if true_k else np.nan
    return flagged[~planted].any(), flagged[~planted].mean(), found, right_k


def measure(family, seeds, n_jobs=None, with_cells=False, **parameters):
    """Return the shares of tables with a false flag, good rows flagged, outliers found, right k."""
    runs = Parallel(n_jobs)(
        delayed(one_run)(family, seed, parameters, with_cells) for seed in seeds
    )
    return dict(zip(["any", "false", "found", "right_k"], np.mean(runs, axis=0), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=20_000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--no-cells", action="store_true", help="measure the row method alone")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)

    def report(group, headings, template):
        results = {
            name: measure(family, seeds, options.jobs, not options.no_cells)
            for name, family in group.items()
        }
        print_table(
            headings, [[name, *template.format(**r).split()] for name, r in results.items()]
        )

    report(families.CLEAN, ["Clean table", "Any flag", "True k"], "{any:.1%} {right_k:.1%}")
    report(families.NOT_NORMAL, ["Clean, not normal", "Rows flagged"], "{false:.2%}")
    report(
        families.CONTAMINATED,
        ["With outliers", "Found", "Good rows flagged"],
        "{found:.1%} {false:.2%}",
    )
    estimators = ["classical", "mcd", "ogk"]
    print_table(
        ["Any flag", *estimators],
        [
            [name]
            + [
                f"{measure(family, seeds, options.jobs, covariance=c)['any']:.1%}"
                for c in estimators
            ]
            for name, family in families.NORMAL.items()
        ],
    )


if __name__ == "__main__":
    main()
