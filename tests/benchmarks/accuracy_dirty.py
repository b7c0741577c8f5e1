"""Errors planted in real tables: what the default finds, blames and suggests, and how steadily.

python -m tests.benchmarks.accuracy_dirty [--run PEER ...] [--other-errors] [--steadiness]

The peers' scores are stored, since DDC alone takes many minutes. `--run` measures them again.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score

import notebook_outliers as nbo
from tests.benchmarks import spoil
from tests.benchmarks.dirty_peers import PEERS
from tests.benchmarks.markdown import print_table
from tests.benchmarks.other_errors import spoil_otherwise

FOLDER = Path(__file__).parents[1] / "data" / "dirty-tables"
OURS = "This package"
REPAIRABLE = ("decimal", "swap", "spelling")


def tables(plant=spoil.spoil, every=1):
    """Yield each table's name, the table, its spoilt copy and the errors in that."""
    for package, item, seed in pd.read_csv(FOLDER / "tables.csv").to_numpy()[::every]:
        clean = spoil.load(package, item)
        yield f"{package}/{item}", clean, *plant(clean, seed)


def default(table):
    report = nbo.detect(table)
    return np.nan_to_num(report.scores), report.is_outlier


def row_scores(method, cases):
    lines = []
    for _, clean, spoilt, errors in cases:
        truth = np.isin(np.arange(len(clean)), errors["row"])
        scores, flags = method(spoilt)
        precision = average_precision_score(truth, scores)
        lines.append((precision, f1_score(truth, flags), method(clean)[1].mean()))
    return pd.DataFrame(lines, columns=["average_precision", "f1", "untouched_flagged"])


def is_restored(suggestion, truth):
    """A point moved to the left rounds digits away, so a number need only come within 2%."""
    if isinstance(truth, str) or isinstance(suggestion, str):
        return suggestion == truth
    return abs(suggestion - truth) <= 0.02 * abs(truth)


def cell_scores(cases):
    """Return a line for each spoilt row: whether it was found, and what its first cell says."""
    lines = []
    for _, _, spoilt, errors in cases:
        report = nbo.detect(spoilt)
        firsts = report.cells().drop_duplicates("position").set_index("position")
        for row, own in errors.groupby("row"):
            line = {"kind": own["kind"].iloc[0], "found": report.is_outlier[row]}
            truths = dict(zip(own["column"], own["truth"], strict=True))
            if line["found"]:
                column, new = firsts.reindex([row]).iloc[0][["column", "suggestion"]]
                line |= {"blamed": column in truths, "suggested": pd.notna(new)}
                if line["suggested"]:
                    line["restored"] = column in truths and is_restored(new, truths[column])
            lines.append(line)
    return pd.DataFrame(lines).set_index("kind").astype(float)


def overlap(first, second):
    return len(first & second) / len(first | second) if first | second else 1.0


def steadiness(cases):
    """Return each table's least overlap under three other seeds, and three draws of its rows."""
    lines = []
    for _, _, spoilt, _ in cases:
        listed = set(nbo.detect(spoilt).flagged)
        seeds = [nbo.detect(spoilt, nbo.ClusterMahalanobis(random_state=s)) for s in (1, 2, 3)]
        draws = []
        for seed in (1, 2, 3):
            dropped = np.random.default_rng(seed).permutation(len(spoilt))[
                : len(spoilt) // 200 or 1
            ]
            rest = spoilt.drop(dropped)
            flagged = rest.index[nbo.detect(rest).flagged]
            draws.append(overlap(listed - set(dropped), set(flagged)))
        lines.append((min(overlap(listed, set(other.flagged)) for other in seeds), min(draws)))
    return pd.DataFrame(
        lines, columns=["Three other seeds", "Three draws without 0.5% of the rows"]
    )


def print_methods(results):
    rows = []
    for name, scores in sorted(results.items(), key=lambda pair: -pair[1]["f1"].mean()):
        untouched = scores["untouched_flagged"]
        means = [f"{scores[figure].mean():.3f}" for figure in ("average_precision", "f1")]
        rows.append([name, *means, f"{untouched.mean():.1%}", f"{untouched.quantile(0.9):.1%}"])
    print_table(["Method", "Average precision", "F1", "Untouched", "90th percentile"], rows)


def print_kinds(cells):
    parts = [*cells.groupby("kind"), ("all", cells)]
    if len(repairable := cells[cells.index.isin(REPAIRABLE)]):
        parts.append((", ".join(REPAIRABLE), repairable))
    figures = ["found", "blamed", "suggested", "restored"]
    rows = [
        [kind, len(part), *(f"{x:.0%}".replace("nan%", "") for x in part[figures].mean())]
        for kind, part in parts
    ]
    headings = ["Found", "First cell is a spoilt one", "Repair suggested", "Suggestion right"]
    print_table(["Error", "Planted", *headings], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", nargs="*", default=[], choices=PEERS, metavar="PEER")
    parser.add_argument("--other-errors", action="store_true")
    parser.add_argument("--steadiness", action="store_true")
    options = parser.parse_args()
    cases = list(tables(spoil_otherwise if options.other_errors else spoil.spoil))
    if options.steadiness:
        shares = (steadiness(cases) >= 0.8).mean()
        rows = [[change, f"{share:.0%}"] for change, share in shares.items()]
        print_table(["Change", "Tables with an overlap of 0.8 or more"], rows)
        return
    stored = pd.read_csv(FOLDER / "peers.csv").groupby("method")
    results = {} if options.other_errors else dict(iter(stored))
    results[OURS] = row_scores(default, cases)
    with warnings.catch_warnings(action="ignore"):
        results |= {name: row_scores(PEERS[name], cases) for name in options.run}
    print_methods(results)
    print_kinds(cell_scores(cases))


if __name__ == "__main__":
    main()
