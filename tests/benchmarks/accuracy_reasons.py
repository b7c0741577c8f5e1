"""How many errors planted in the penguins are found, and whether the reasons name their columns.

Run with `python -m tests.benchmarks.accuracy_reasons`.
"""

import notebook_outliers as nbo
from tests.report.planted_errors import outcomes

from .markdown import print_table

DRAWS = 200


def main():
    results = outcomes(range(DRAWS))
    rows = []
    for kind, errors in [*results.groupby("kind"), ("all", results)]:
        found = errors[errors["found"]]
        shares = errors["found"].mean(), found["named"].mean(), found["named_first"].mean()
        rows.append([kind, len(errors), *(f"{share:.1%}" for share in shares)])
    print_table(["Error", "Planted", "Found", "Of those, column named", "Named first"], rows)
    others = results.groupby("seed")["other_flags"].first()
    untouched = len(nbo.detect(nbo.datasets.load_penguins()).flagged)
    print(f"Other flags in a draw: {others.mean():.2f} on average, {others.max()} at most.")
    print(f"Flags in the untouched table: {untouched}.")


if __name__ == "__main__":
    main()
