"""`notebook-outliers report`: check a table, print its findings and write files."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..messages.remedies import Refusal, Remedy
from ..messages.wording import count
from .analysis import Analysis
from .files import create, existing_file
from .options import OptionError, Parser, separator
from .saved import completed, settings_in, with_saved_files
from .wording import command_voice, one_line, printable

if TYPE_CHECKING:
    from ..findings import Finding
    from ..report import Report
    from ..review import Review

FINDINGS_REMAIN = 3
FILE_HELP = "a CSV, TSV, Excel or Parquet file"
_STREAM = "-"
_ENDINGS = {
    "output": (".html", ".csv", ".xlsx", ".png", ".json"),
    "cleaned": (".csv", ".xlsx"),
    "log": (".csv",),
}
_STREAMED_AS = {"output": ".json", "cleaned": ".csv", "log": ".csv"}
_LINES_SHOWN = 10


def report_command(prog: str, arguments: list[str]) -> int:
    """Run the subcommand, and return its exit status."""
    options = _parser(prog).parse_args(arguments)
    outputs = [(role, name) for role in _ENDINGS for name in getattr(options, role)]
    inputs = [name for name in (options.file, options.review) if name not in (None, _STREAM)]
    settings = settings_in(options.review, same_table=True) if options.review else {}
    if options.settings:
        settings |= settings_in(options.settings, same_table=False)
    analysis = with_saved_files(Analysis.of(options), settings)
    for name in filter(None, (*inputs, analysis.reference)):
        existing_file(str(name))
    if options.log and not options.review:
        raise OptionError("--log lists the corrections of a review, so it needs --review.")
    _check_outputs(outputs, [*inputs, analysis.reference, options.settings], options.overwrite)

    report, review = _check(options, analysis, settings)
    dialect = {"separator": options.csv_separator, "decimal": options.csv_decimal}
    # Every file is made before any is written, so that a refusal leaves nothing behind.
    contents = _contents(outputs, report, review, dialect)
    streamed = contents.pop(_STREAM, None)
    for name, content in contents.items():
        _write(Path(name), content, options.overwrite)

    undecided = [f for f in report.found if review.undecided(f)] if review else report.found
    lines = _summary(report, review, undecided, cleaned=bool(options.cleaned))
    lines += [f"Wrote {name}" for name in contents]
    print(*map(printable, lines), sep="\n", file=sys.stdout if streamed is None else sys.stderr)
    if streamed is not None:
        sys.stdout.buffer.write(streamed)
    sys.stdout.flush()
    return FINDINGS_REMAIN if options.fail_on_outliers and len(undecided) else 0


def _parser(prog: str) -> Parser:
    parser = Parser(prog, description="Print the findings of a table, and write reports.")
    add = parser.add_argument
    add("file", metavar="FILE", help=f"{FILE_HELP}, or - for standard input")
    several: dict[str, Any] = {"action": "append", "default": [], "metavar": "OUT"}
    add(
        "-o",
        "--output",
        help=f"a new file that ends in {', '.join(_ENDINGS['output'])}, or - to print the JSON; "
        "may be given more than once",
        **several,
    )
    add("--cleaned", help="the cleaned table: .csv, .xlsx, or - to print it", **several)
    add("--log", help="the corrections of the review: .csv, or - to print them", **several)
    same = "of CSV outputs (default: that of FILE)"
    add("--csv-separator", type=separator, metavar="CHAR", help=f"the separator {same}")
    add("--csv-decimal", choices=(".", ","), metavar="MARK", help=f"the decimal mark {same}")
    add("--overwrite", action="store_true", help="replace outputs that exist, but never an input")
    add(
        "--fail-on-outliers",
        action="store_true",
        help=f"exit with {FINDINGS_REMAIN} if a finding remains undecided",
    )
    add("--stability", action="store_true", help="count the settings that flag each row")
    parser.add_table_options("apply the decisions, corrections and settings of this review")
    return parser


def _check_outputs(outputs: list[tuple[str, str]], inputs: list[Any], overwrite: bool) -> None:
    """Refuse what could not be written, before any time is spent on the table."""
    taken: dict[str, tuple[str, str]] = {}
    for role, name in outputs:
        path, place = Path(name), name if name == _STREAM else os.path.realpath(name)
        if taken.setdefault(place, (role, name)) != (role, name):
            raise OptionError(f"Two outputs go to {name}. Give each a name of its own.")
        if name == _STREAM:
            continue
        if path.suffix.lower() not in _ENDINGS[role]:
            raise OptionError(f"--{role} {name} must end in one of {', '.join(_ENDINGS[role])}.")
        if os.path.lexists(path):
            if path.exists() and any(path.samefile(one) for one in inputs if one):
                raise FileExistsError(f"{name} already exists, as an input. Choose another name.")
            if path.is_dir():
                raise IsADirectoryError(f"{name} is a folder. Choose another name.")
            if not overwrite:
                raise FileExistsError(
                    f"{name} already exists. Pass --overwrite, or choose another name."
                )
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path.name}: there is no folder {path.parent}.")


def _check(
    options: argparse.Namespace, analysis: Analysis, settings: dict[str, Any]
) -> "tuple[Report, Review | None]":
    from ..reading import with_options
    from ..report import detect
    from ..review import as_reviewed
    from ..tables import prepare

    source = with_options(_source(options.file), **analysis.reading)
    if options.review:
        source = as_reviewed(source, options.review)
    data, keywords = completed(source, analysis, settings)
    if analysis.reference:
        try:
            keywords["reference"] = prepare(keywords["reference"], keywords.get("columns"))
        except Refusal as error:
            cause = f"The reference {analysis.reference} cannot be used. {error.cause}"
            raise Refusal(cause, *error.remedies) from None
    report = detect(data, **keywords)
    review = _review(options.review, report)
    if review and review.n_corrected and settings.get("checked") is True:
        # The review was last seen after "Check again", so these are the findings that it answers.
        report = detect(review.corrected_table(), **keywords)
    return report.with_stability() if options.stability else report, review


def _source(file: str) -> Any:
    from ..reading import TableFile

    if file != _STREAM:
        return file
    if sys.stdin.isatty():
        raise OptionError("- reads a table from standard input. Pipe one in, or name a file.")
    return TableFile(sys.stdin.buffer, "standard input")


def _review(file: str | None, report: "Report") -> "Review | None":
    from ..review import Review, UnrelatedTable

    try:
        return Review.load(file, report) if file else None
    except UnrelatedTable as error:
        only_settings = Remedy(f"pass --settings {file} to take only its settings")
        raise Refusal(error.cause, *error.remedies, only_settings) from None


def _contents(
    outputs: list[tuple[str, str]],
    report: "Report",
    review: "Review | None",
    dialect: dict[str, Any],
) -> dict[str, bytes]:
    from ..report.report import FlaggedRowsKept

    # The summary says which flagged rows were kept.
    with warnings.catch_warnings(action="ignore", category=FlaggedRowsKept):
        return {name: _content(role, name, report, review, dialect) for role, name in outputs}


def _content(
    role: str, name: str, report: "Report", review: "Review | None", dialect: dict[str, Any]
) -> Any:
    from ..export.findings_json import findings_json

    match role, _STREAMED_AS[role] if name == _STREAM else Path(name).suffix.lower():
        case "log", _ if review:
            return report.to_log(review=review)
        case _, ".csv":
            return report.to_csv(review=review, cleaned=role == "cleaned", **dialect)
        case _, ".xlsx":
            return report.to_excel(review=review, cleaned=role == "cleaned")
        case _, ".html":
            return report.to_html(review=review)
        case _, ".png":
            return report.to_png()
    return findings_json(report, review, command_voice)


def _write(path: Path, content: bytes, overwrite: bool) -> None:
    from ..reading.saving import deliver

    if overwrite:
        deliver(content, path.absolute())
    else:
        create(path, content)


def _summary(
    report: "Report", review: "Review | None", undecided: "Sequence[Finding]", cleaned: bool
) -> list[str]:
    lines = [report.summary]
    if review:
        lines.append(f"Review: {review.summary} · {count(len(undecided), 'undecided finding')}")
    lines += [f"  {report.title(f)}: {report.reason(f)}" for f in undecided[:_LINES_SHOWN]]
    if len(undecided) > _LINES_SHOWN:
        lines.append(f"  and {len(undecided) - _LINES_SHOWN:,} more")
    notes = [*report.notes, report.kept_note(review) if cleaned else None]
    return lines + [f"Note: {one_line(note)}" for note in notes if note]
