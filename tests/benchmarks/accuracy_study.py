"""The paper's Tables 1 to 4 beside ours.

python -m tests.benchmarks.accuracy_study [--runs 100] [--seed 2027]
"""

import argparse

from notebook_outliers.study import published_table, run_study
from tests.benchmarks.markdown import print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    result = run_study(n_runs=options.runs, n_jobs=options.jobs, random_state=options.seed)

    distances = result.total_variation()
    wins = result.winners().loc[("gmm", "classical")]
    rows = [
        ["Mean distance, all 36 columns", f"{distances.mean():.3f}"],
        ["Mean distance, mixture columns", f"{distances.xs('gmm', level='clusterer').mean():.3f}"],
        ["Runs that mixture with classical wins", f"{wins.mean():.1%}"],
    ]
    print_table(["Measure", "Result"], rows)
    for situation in wins.index:
        print(f"### Table {situation}\n")
        ours, theirs = result.table(situation), published_table(situation)
        rows = [
            [
                *name,
                *(f"{a:.0%} ({b:.0%})" for a, b in zip(shares, theirs.loc[name], strict=True)),
                f"{distances[situation, *name]:.2f}",
            ]
            for name, shares in ours.iterrows()
        ]
        print_table(["Clusterer", "Estimator", *(f"k = {k}" for k in ours), "Distance"], rows)


if __name__ == "__main__":
    main()
