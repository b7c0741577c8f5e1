"""The `notebook-outliers` command. Heavy imports wait until the options have been checked."""

import argparse
import os
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from .files import create
from .options import INPUT_ERRORS, OptionError, Parser, Request, one_line

_COMMAND = "notebook-outliers"
_DESCRIPTION = """Find the odd rows of a table, with a reason for each.

  %(prog)s                          open JupyterLab on the quick start
  %(prog)s FILE                     open the explorer on a table
  %(prog)s report FILE -o out.html  write a report, with no browser
  %(prog)s tutorials [FOLDER]       only copy the tutorials

No file is ever overwritten. Arguments after -- go to JupyterLab.
"""
_WRITERS = {".html": "to_html", ".csv": "to_csv", ".xlsx": "to_excel", ".png": "to_png"}
_FILE_HELP = "a CSV, TSV, Excel or Parquet file"


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return 0, 1 for bad input or 2 for bad options."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Results hold users' text, which a pipe on Windows cannot always encode.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        match arguments:
            case ["report", *rest]:
                _report(rest)
            case ["tutorials", *rest]:
                _tutorials(rest)
            case _:
                _open(arguments)
    except INPUT_ERRORS as error:
        print(f"{_COMMAND}: {one_line(error)}", file=sys.stderr)
        return 2 if isinstance(error, OptionError) else 1
    except KeyboardInterrupt:
        return 130
    return 0


def _open(arguments: list[str]) -> None:
    parser = Parser(_COMMAND, description=_DESCRIPTION)
    parser.add_argument("file", nargs="?", type=_existing_file, metavar="FILE", help=_FILE_HELP)
    parser.add_argument("--version", action="version", version=f"%(prog)s {version(_COMMAND)}")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--port", type=_port, help="the port for JupyterLab")
    parser.add_table_options()
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    options, for_jupyter = parser.parse_args(arguments[:cut]), arguments[cut + 1 :]
    request = Request.of(options)
    if options.file is None and request != Request():
        parser.error("name the file before the options")
    for_jupyter += ["--no-browser"] * options.no_browser
    for_jupyter += [] if options.port is None else [f"--port={options.port}"]

    from . import notebooks

    root = Path.cwd()
    if options.file is None:
        folder = notebooks.tutorials_folder(root)
        _copy_tutorials(folder)
        opening = notebooks.Opening(folder / notebooks.QUICK_START, notebooks.quick_start_code())
    else:
        # A bad table is better refused here than in a notebook that it would leave behind.
        columns = request.table(options.file).columns
        request = replace(request, columns=request.columns and columns)
        opening = notebooks.new_explorer(root, options.file, request)
    print(f"Opening {opening.path.relative_to(root)}. Press Ctrl+C to stop.", flush=True)

    from .launch import open_in_jupyterlab

    open_in_jupyterlab(root, opening, for_jupyter)


def _report(arguments: list[str]) -> None:
    parser = Parser(f"{_COMMAND} report", description="Print the outliers, and write reports.")
    parser.add_argument("file", type=_existing_file, metavar="FILE", help=_FILE_HELP)
    parser.add_argument(
        "-o",
        "--output",
        type=_new_report,
        action="append",
        default=[],
        metavar="OUT",
        help=f"a new file that ends in {', '.join(_WRITERS)}; may be given more than once",
    )
    parser.add_argument(
        "--stability", action="store_true", help="count the settings that flag each row"
    )
    parser.add_table_options()
    options = parser.parse_args(arguments)
    request = Request.of(options)

    from ..report import detect

    report = detect(request.table(options.file), request.detector(), stability=options.stability)
    # Every file is made before any is written, so that a refusal leaves nothing behind.
    contents = {path: getattr(report, _WRITERS[path.suffix.lower()])() for path in options.output}
    for path, content in contents.items():
        create(path, content)
    print(report, *(f"Wrote {path}" for path in contents), sep="\n")


def _tutorials(arguments: list[str]) -> None:
    from .notebooks import TUTORIALS_FOLDER, tutorials_folder

    parser = Parser(f"{_COMMAND} tutorials", description="Copy the tutorials and student labs.")
    parser.add_argument(
        "folder", nargs="?", type=Path, metavar="FOLDER", help=f"default: {TUTORIALS_FOLDER}"
    )
    _copy_tutorials(parser.parse_args(arguments).folder or tutorials_folder(Path.cwd()))


def _copy_tutorials(folder: Path) -> None:
    from .notebooks import copy_tutorials

    n_copied = copy_tutorials(folder)
    print(f"Tutorials are in {folder} ({n_copied} copied; none overwritten).")


def _existing_file(text: str) -> str:
    if Path(text).is_dir():
        raise IsADirectoryError(f"{text} is a folder. Name a table in it.")
    if not Path(text).exists():
        raise FileNotFoundError(f"There is no file {Path(text).absolute()}.")
    return text


def _new_report(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() not in _WRITERS:
        raise argparse.ArgumentTypeError(f"{text} must end in one of {', '.join(_WRITERS)}")
    if os.path.lexists(path):
        raise FileExistsError(f"{text} already exists. Remove it, or choose another name.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    return path


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"give a number from 0 to 65535, not {text!r}")
    return int(text)
