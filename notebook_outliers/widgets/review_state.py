"""Where the review is kept, and what became of it."""

import os
from typing import Any

import traitlets
from traitlets import Bool, Bunch, Int, Unicode, validate

from .runtime import State


class ReviewingState(State):
    """The explorer's traits for its review."""

    kept_in = traitlets.Any(None, help="A path, None for the browser, or False for nowhere.")
    in_file = Bool(False, help="Whether the review on show is saved to that path.")
    browser = Unicode("waiting", help="The status of the browser's storage.")
    restored_from = Unicode(help="Where earlier work came from.").tag(per_table=True)
    arrivals = Int(help="Goes up whenever the groups must be found again from the review's rows.")
    checks = Int(help="Goes up to ask for a fit to the table as it is corrected by now.")
    is_checked = Bool(False, help="Whether the fit is to a corrected table.").tag(per_table=True)
    is_behind = Bool(False, help="Whether the fit lacks some corrections.").tag(per_table=True)
    fresh_starts = Int(help="Goes up to ask for the review and the settings to be cleared.")
    data_name = Unicode(None, allow_none=True, help="The table's variable.").tag(per_table=True)

    @property
    def is_kept(self) -> bool:
        """Whether the review would come back if its table were opened again."""
        return self.in_file or (self.kept_in is not False and self.browser == "ready")

    @validate("kept_in")
    def _check_place(self, proposal: Bunch) -> Any:
        if not (isinstance(place := proposal.value, str | os.PathLike | None) or place is False):
            raise TypeError(
                'review must be a path such as "sales.review.json", or False, '
                f"not a {type(place).__name__}."
            )
        return place
