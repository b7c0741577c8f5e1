"""How often a clean table gets any flag within its groups, or against a clean reference.

python -m tests.benchmarks.accuracy_routine
"""

import numpy as np
import pandas as pd

import notebook_outliers as nbo
from tests.benchmarks.markdown import print_table

SHAPES = [(5, 6), (5, 60), (50, 12), (500, 8)]
SEEDS = range(40_000, 40_100)


def grouped(rng, centres, spreads, n_each):
    groups = rng.permutation(np.repeat(np.arange(len(centres)), n_each))
    values = centres[groups] + spreads[groups] * rng.normal(size=(len(groups), 3))
    return pd.DataFrame(values.round(2), columns=[*"abc"]).assign(site=[f"s{g}" for g in groups])


def any_flags(n_groups, n_each, seed):
    """Return whether any row is flagged by group, by group against a reference, and without."""
    rng = np.random.default_rng(seed)
    laws = rng.normal(50, 10, (n_groups, 3)), rng.lognormal(0, 0.5, (n_groups, 1))
    table, later = grouped(rng, *laws, n_each), grouped(rng, *laws, n_each // 2)
    plain, new = rng.normal(size=(n_groups * n_each, 3)), rng.normal(size=(200, 3))
    reports = (
        nbo.detect(table, by="site"),
        nbo.detect(later, by="site", reference=table),
        nbo.detect(new, reference=plain),
    )
    return [report.is_outlier.any() for report in reports]


def main():
    rows = []
    for shape in SHAPES:
        shares = np.mean([any_flags(*shape, seed) for seed in SEEDS], axis=0)
        rows.append(["{} groups of {} rows".format(*shape), *map("{:.0%}".format, shares)])
    print_table(["Table", "`by`", "`by` and `reference`", "`reference`, no groups"], rows)


if __name__ == "__main__":
    main()
