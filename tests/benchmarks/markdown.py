"""Benchmarks print Markdown, so that their output can go into the docs as it is."""


def print_table(headings, rows):
    for cells in [headings, ["---"] * len(headings), *rows]:
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
