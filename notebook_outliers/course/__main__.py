"""python -m notebook_outliers.course FOLDER [-o results.xlsx]"""

import argparse
from pathlib import Path

from .marking import mark


def main(arguments: list[str] | None = None) -> None:
    """Print the results of a class, and write them to a new file on request."""
    parser = argparse.ArgumentParser(
        "python -m notebook_outliers.course", description="Mark a folder of progress files."
    )
    parser.add_argument("folder", type=Path, help="where the students' .json files are")
    parser.add_argument("-o", "--output", type=Path, help="a new .csv or .xlsx file")
    options = parser.parse_args(arguments)
    try:
        print(mark(options.folder, options.output))
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
