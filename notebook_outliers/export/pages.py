"""A report as HTML: a card in the notebook, and a page to hand over. Jinja escapes all text."""

import base64
from functools import cache
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from .._numeric.arrays import Ints
from ..assessment import Assessment
from ..detectors.adapters import detector_name
from ..findings import Finding
from ..messages.wording import listing
from ..plotting.cell_marks import SIDE_COLOURS, CellMarks, written
from ..plotting.strips import Profile, profile_of
from ..review import Review
from ..tables import by_column_name
from ..tables.columns import cell_text
from .cell_map import cell_map
from .code import detector_source
from .lines import Line, finding_lines, row_lines

_CARD_LINES = 10
_CARD_MAP_COLUMNS = 8
_PAGE_LINES = 1000
_PAGE_MAP = 40, 10
_NAMED_ROWS = 100
_PROFILES = 12
_PROFILE_COLUMNS = 6


class _Listing(NamedTuple):
    """The first lines of a list of `total`."""

    lines: list[Any]
    total: int

    @property
    def fields(self) -> list[str]:
        """The fields of `Line` that any line has filled."""
        return [name for name in Line._fields if any(getattr(line, name) for line in self.lines)]


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["colours"] = SIDE_COLOURS
    return environment.get_template(name)


def profile_html(profile: Profile) -> Markup:
    """Return a row's strips with their styles, as the page draws them."""
    return Markup(_template("profile.html").render(profile=profile))


def notebook_card(report: Assessment) -> str:
    """Return the summary, the oddest findings, their cells and the notes, in any theme."""
    findings = report.found[:_CARD_LINES]
    lines = finding_lines(report, findings, None, report.stability)
    return _template("card.html").render(
        report=report,
        findings=_Listing(lines, len(report.found)),
        map=cell_map(report, findings, _CARD_LINES, _CARD_MAP_COLUMNS),
    )


def full_page(report: Assessment, review: Review | None) -> str:
    """Return a page that needs no network and no script."""
    # Importing matplotlib would slow down every card.
    from ..plotting.figure import png_bytes, scatter_figure

    table, findings, marks = report.table, report.found[:_PAGE_LINES], CellMarks(report)
    review = review.on(table) if review is not None else None
    lone = dict.fromkeys(int(f.positions[0]) for f in findings if len(f.positions) == 1)
    profiles = [profile_of(report, marks, p, _PROFILE_COLUMNS) for p in list(lone)[:_PROFILES]]

    def rows(positions: Ints, most: int) -> _Listing:
        return _Listing(row_lines(report, positions[:most], review, None), len(positions))

    lines = finding_lines(report, findings, review, report.stability)
    return _template("page.html").render(
        report=report,
        review=review,
        # A page travels, so it names the file but not the folders above it.
        source=table.saved.title if table.saved else None,
        figure=base64.b64encode(png_bytes(scatter_figure(report, title=""), dpi=180)).decode(),
        findings=_Listing(lines, len(report.found)),
        members=[_members(report, finding.positions) for finding in findings],
        map=cell_map(report, findings, *_PAGE_MAP),
        profiles=[profile for profile in profiles if profile.strips],
        corrections=_corrections(report, review),
        reviewed=rows(_untold(report, review, findings, lines), _PAGE_LINES),
        unscored=rows(report.unscored, _NAMED_ROWS),
        method=detector_name(report.detector),
        declarations=_declarations(report),
        settings=detector_source(report),
    )


def _untold(
    report: Assessment, review: Review | None, findings: list[Finding], lines: list[Line]
) -> Ints:
    """Return the rows whose decision or note is on no other line of the page."""
    if review is None:
        return np.arange(0)
    pairs = zip(findings, lines, strict=True)
    told = [finding.positions for finding, line in pairs if line.decision != "mixed"]
    rows = np.setdiff1d(review.positions(), np.concatenate([report.unscored, *told]))
    pairs_of_words = zip(review.decisions(rows), review.notes(rows), strict=True)
    return rows[np.array([any(words) for words in pairs_of_words], dtype=bool)]


def _declarations(report: Assessment) -> list[str]:
    """Return what the user said about the table, since the verdicts depend on it."""
    table, options = report.table, report.options
    said = []
    if options.by:
        said.append(f"Each row was judged within its {listing(list(map(str, options.by)))}.")
    if options.reference is not None:
        trusted = report.yardstick.table.saved
        said.append(f"The rows were judged against {trusted.title if trusted else 'a reference'}.")
    for name, ends in by_column_name(table.source, options.ranges).items():
        bounds = zip(("at least", "at most"), ends, strict=True)
        limits = [f"{word} {cell_text(end)}" for word, end in bounds if end is not None]
        said += [f"{name} must be {listing(limits)}."] * bool(limits)
    for name, codes in table.choices.missing.items():
        said.append(f"In {name}, a gap is written as {', '.join(map(cell_text, codes))}.")
    return said


def _members(report: Assessment, positions: Ints) -> _Listing | None:
    """Name the rows that a finding's line opens to."""
    if len(positions) < 2:
        return None
    return _Listing(report.table.row_names(positions[:_NAMED_ROWS]), len(positions))


def _corrections(report: Assessment, review: Review | None) -> _Listing:
    if review is None:
        return _Listing([], 0)
    table, log = report.table, review.corrections()
    shown = log.iloc[:_PAGE_LINES]
    names = table.row_names(shown["position"].to_numpy(np.intp))
    lines = [
        (name, one.column, *(written(table, one.column, v) for v in (one.old, one.new)), one.note)
        for name, one in zip(names, shown.itertuples(), strict=True)
    ]
    return _Listing(lines, len(log))
