"""Benchmarks print Markdown, so that their output can go into the docs as it is."""

from itertools import chain


def print_table(headings, rows):
    for cells in chain([headings, ["---"] * len(headings)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
