"""How many errors planted in the penguins are found, and whether the reasons name their columns.

Run with `python -m tests.benchmarks.accuracy_reasons`.
"""

import notebook_outliers as nbo
from tests.report.planted_errors import outcomes

DRAWS = 200


def main():
    results = outcomes(range(DRAWS))
    print("| Error | Planted | Found | Of those, column named | Named first |")
    print("|---|---|---|---|---|")
    for kind, errors in [*results.groupby("kind"), ("all", results)]:
        found = errors[errors["found"]]
        shares = errors["found"].mean(), found["named"].mean(), found["named_first"].mean()
        print(f"| {kind} | {len(errors)} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    others = results.groupby("seed")["other_flags"].first()
    untouched = len(nbo.detect(nbo.datasets.load_penguins()).flagged)
    print(f"\nOther flags in a draw: {others.mean():.2f} on average, {others.max()} at most.")
    print(f"Flags in the untouched table: {untouched}.")


if __name__ == "__main__":
    main()
