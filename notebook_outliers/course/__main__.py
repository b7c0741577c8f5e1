"""python -m notebook_outliers.course FOLDER [-o results.xlsx]"""

import argparse
from pathlib import Path

from ..export.sheets import csv_bytes, workbook_bytes
from ..reading.saving import deliver
from .marking import results


def main(arguments: list[str] | None = None) -> None:
    """Print the results of a class, and write them to a new file on request."""
    parser = argparse.ArgumentParser(
        "python -m notebook_outliers.course", description="Mark a folder of progress files."
    )
    parser.add_argument("folder", type=Path, help="where the students' .json files are")
    parser.add_argument("-o", "--output", type=Path, help="a new .csv or .xlsx file")
    options = parser.parse_args(arguments)
    output = options.output
    if output and (output.suffix.lower() not in (".csv", ".xlsx") or output.exists()):
        parser.error(f"{output} must be a new file that ends in .csv or .xlsx")
    try:
        table = results(options.folder)
        if output:
            as_csv = output.suffix.lower() == ".csv"
            deliver(csv_bytes(table) if as_csv else workbook_bytes({"Results": table}), output)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    summary = table[["student", "lab", "right", "out_of", "file", "note"]]
    print(summary.astype("string").fillna("").to_string(index=False))


if __name__ == "__main__":
    main()
