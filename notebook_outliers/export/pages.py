"""A report as HTML: a card in the notebook, and a page to hand over. Jinja escapes all text."""

import base64
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from .._numeric.arrays import Ints
from ..detectors.adapters import detector_name
from ..plotting.geometry import best_projection
from ..review.review import Review
from .code import detector_source

if TYPE_CHECKING:
    from ..report.report import Explanation, Report

_CARD_ROWS = 10
_PAGE_ROWS = 1000
_PROFILES = 12
_PROFILE_COLUMNS = 6


@cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.PackageLoader(__package__, "templates")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True}
    return jinja2.Environment(loader=loader, autoescape=True, **options).get_template(name)


def _listing(
    report: "Report", positions: Ints, limit: int, review: Review | None = None
) -> dict[str, Any]:
    """Return the first rows of a list, ready to print, and the number left out."""
    shown = positions[:limit]
    rows = np.where(report.is_scored[shown], shown, -1)
    blank = [""] * len(shown)
    fields = {
        "name": report.table.row_names(shown),
        "score": [_score(report.scores[row]) if row >= 0 else "" for row in rows],
        "reason": report.reasons(shown),
        "votes": blank,
        "decision": review.decisions(shown) if review else blank,
        "note": review.notes(shown) if review else blank,
    }
    if stability := report.stability:
        fields["votes"] = [
            f"{stability.votes[row]} of {stability.n_settings}" if row >= 0 else "" for row in rows
        ]
    lines = [dict(zip(fields, line, strict=True)) for line in zip(*fields.values(), strict=True)]
    present = {field: any(values) for field, values in fields.items()}
    return {"lines": lines, "more": len(positions) - len(shown), "has": present}


def _score(score: float) -> str:
    return f"{score:,.0f}" if 100 <= abs(score) < 1e6 else f"{score:#.3g}"


def _profile(report: "Report", explanation: "Explanation") -> dict[str, Any]:
    """Place each value on a strip whose middle third is the range of the row's peers."""
    profile = explanation.profile
    oddest = np.lexsort((-profile["deviation"].abs(), ~profile["blamed"]))[:_PROFILE_COLUMNS]
    strips = []
    for column, value, low, _, high, deviation, blamed in profile.iloc[
        np.sort(oddest)
    ].itertuples():
        offset = (value - (low + high) / 2) / (high - low) if high > low else deviation
        strips.append(
            {
                "column": column,
                "value": report.table.write(column, value),
                "range": f"{report.table.write(column, low)} to {report.table.write(column, high)}",
                "percent": round(float(np.clip(50 + offset * 100 / 3, 2, 98)), 1),
                "blamed": blamed,
            }
        )
    return {"name": explanation.name, "n_peers": explanation.n_peers, "strips": strips}


def notebook_card(report: "Report") -> str:
    """Return the summary, the oddest rows and the notes, in the notebook's own colours."""
    flagged = _listing(report, report.flagged, _CARD_ROWS)
    return _template("card.html").render(report=report, flagged=flagged)


def full_page(report: "Report", review: Review | None) -> str:
    """Return a page that needs no network and no script."""
    from ..plotting.figure import png_bytes

    axes = best_projection(report).with_log_axes()
    table = report.table
    reviewed = np.empty(0, dtype=np.intp)
    if review is not None:
        review = review.on(table)
        reviewed = np.setdiff1d(review.positions(), np.append(report.flagged, report.unscored))
    return _template("page.html").render(
        report=report,
        review=review,
        # A page travels, so it names the file but not the folders above it.
        source=table.origin.file_name if table.origin else None,
        figure=base64.b64encode(png_bytes(report.figure(axes, title=""), dpi=180)).decode(),
        has_limits=hasattr(report.detector, "ellipsoids_"),
        flagged=_listing(report, report.flagged, _PAGE_ROWS, review),
        reviewed=_listing(report, reviewed, _PAGE_ROWS, review),
        unscored=_listing(report, report.unscored, _PAGE_ROWS // 10, review),
        profiles=[_profile(report, report.explain(p)) for p in report.flagged[:_PROFILES]],
        method=detector_name(report.detector),
        settings=detector_source(report),
    )
