"""Time every feature beside its peer, in one run and with the same threads.

python -m tests.benchmarks.speed [--threads 1] [mahalanobis threshold files gesture]
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

from tests.benchmarks.markdown import print_table

TOPICS = [
    path.stem.removeprefix("speed_") for path in sorted(Path(__file__).parent.glob("speed_*.py"))
]
THREAD_VARIABLES = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cells(comparison):
    ratio, target = comparison.ratio, comparison.target
    missed = target is not None and ratio < target
    return [
        comparison.work,
        comparison.peer,
        duration(comparison.our_seconds),
        duration(comparison.peer_seconds),
        (f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.1f}x") + " **missed**" * missed,
        "" if target is None else f"{target:g}x",
        comparison.remark,
    ]


def limit_pandas(n_threads):
    """From pandas 3.1, `read_csv` takes every core, whatever the variables say."""
    import pandas as pd

    if hasattr(pd.options.mode, "max_threads"):
        pd.options.mode.max_threads = n_threads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS, help=f"any of {', '.join(TOPICS)}")
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()
    # Set before NumPy loads, and inherited by R and by the notebook kernels.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, options.threads))
    limit_pandas(int(options.threads))
    headings = ["Work", "Peer", "Ours", "Peer's", "Ratio", "Target", "Remark"]
    for topic in options.topics:
        print(f"## {topic}\n")
        print_table(
            headings, map(cells, import_module(f"tests.benchmarks.speed_{topic}").comparisons())
        )


if __name__ == "__main__":
    main()
