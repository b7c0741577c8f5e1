"""Give each table its review, and keep that and the settings in step."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ...messages.remedies import Refusal
from ...reading import TableFile
from ...review import Matched, Review, UnrelatedTable, for_its_sheet, saved_settings, usable
from ...review.reopening import with_saved_options
from ...review.settings import settings_of
from ..review_state import ReviewingState
from ..runtime import Rule, Scheduler
from ..state import ExplorerState, Question
from ..voice import on_screen

# Recognising a longer table takes long enough to feel, so it is done ahead of the first decision.
_MAX_CELLS_UNPREPARED = 200_000
# A slider or an animation gives many results a second, and a save would hold up their painting.
SETTLING_TIME = 0.3
_NO_REFERENCE = "This review was made against a trusted table that has no file. Choose it again."
_UNSET: dict[str, Any] = {"cells": "auto", "by": None, "ranges": None, "missing": None, "roles": {}}


class ReviewKeeper(Rule[ExplorerState]):
    """Announces the review's edits, whether a button or the user's code makes them."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ReviewingState)
        super().__init__(state, scheduler, self.own)
        self._first_settings: dict[str, Any] = {}
        self._review: Review | None = None
        self._matched: Matched | None = None
        self._has_recorded = False
        self._watching = ExitStack()
        self._preparing = self.lane(idle=True)
        self.on_stop(self._watching.close)
        self.watch("opened", self._begin)
        self.watch("review", self._take_assigned)
        self.watch("result", self._follow_result)
        self.watch("fresh_starts", self._start_afresh)

    def _begin(self) -> None:
        state = self.state
        self._watching.close()
        self.scheduler.forget(self._record)
        self._first_settings, self._has_recorded = state.get_settings(), False
        state.review = self._review = review = self._opened_review()
        self._matched, self.own.in_file = review.matched, review.path is not None
        self._watching.callback(review.watch(self._hear_edit))
        self.own.arrivals += 1
        if review.matched and review.path:
            self._take_settings(review.settings, state.given_settings)
            announce(state, review.matched, review.path.name)
        is_long = state.source.frame.size > _MAX_CELLS_UNPREPARED
        if is_long and self.scheduler.live and self.own.kept_in is not False:
            self._preparing.submit(review.blank().to_bytes, lambda _: None)

    def _opened_review(self) -> Review:
        state, path = self.state, self.own.kept_in
        if not path:
            return Review(state.source)
        try:
            return Review.open(path := for_its_sheet(path, state.source), state.source)
        except UnrelatedTable as error:
            settings, origin = saved_settings(path), state.source.origin
            if origin and origin.file_name == settings.get("file"):
                return self._successor(Path(path), settings)
            if not self.scheduler.in_gesture:
                raise
            cause = error.cause
        except (Refusal, OSError) as error:
            if not self.scheduler.in_gesture:
                raise
            cause = on_screen(error)
        advice = f"{Path(path).name} is left as it is, and new decisions are not saved to it."
        state.question = Question(f"{cause} {advice}", {})
        return Review(state.source)

    def _successor(self, path: Path, settings: Mapping[str, Any]) -> Review:
        """Last month's file of the same name is no mistake, and its settings still serve."""
        state = self.state
        review = Review.open_beside(path, state.source)
        if review.matched is None and review.path:
            self._take_settings(settings, state.given_settings)
            state.question = Question(
                f"The file holds other rows than when it was reviewed. {path.name} is left as it "
                f"is, and new decisions are saved in {review.path.name}.",
                {},
            )
        return review

    def _take_assigned(self) -> None:
        """A review that code assigns is merged into the one that is being kept."""
        if self._review is not None and (assigned := self.state.review) is not self._review:
            self.state.review = self._review
            self._review.restore(assigned.to_bytes())

    def _hear_edit(self) -> None:
        state, matched = self.state, self.state.review.matched
        with state.changing():
            state.review_edits += 1
            was, self._matched = self._matched, matched
            if matched is not None and matched is not was:
                self._take_settings(state.review.settings, ())
                announce(state, matched, "the saved review")

    def _take_settings(self, saved: Mapping[str, Any], given: Collection[str]) -> None:
        """Set the controls as a review recalls them, but for those that the caller has `given`."""
        if "detector" not in saved:
            return
        state = self.state
        found = usable(saved, list(state.source.frame.columns))
        settings = _UNSET | {"columns": self._first_settings["columns"]} | found
        settings["truth"] = next(iter(found.get("exclude", ())), None)
        if saved.get("unsaved_reference") and state.reference is None:
            state.question = Question(_NO_REFERENCE, {})
        elif saved.get("reference_reading") and "reference" in found:
            file = TableFile(found["reference"])
            settings["reference"] = with_saved_options(file, saved["reference_reading"])
        elif not saved.get("unsaved_reference"):
            settings.setdefault("reference", None)
        for method in state.methods.values():
            kept = {name: value for name, value in method.settings().items() if name in given}
            if type(detector := found.get("detector")) is method.detector_class:
                settings["method"] = method.name
                if len(kept) < len(method.settings()):
                    method.take(detector)
                    method.update(kept)
        state.set_settings(settings, keep=given)
        self.own.arrivals += 1
        if saved.get("checked") is True:
            self.own.checks += 1

    def _follow_result(self) -> None:
        if self.state.result is None:
            return
        if self.scheduler.in_gesture and self._has_recorded and self.own.in_file:
            self.scheduler.later(SETTLING_TIME, self._record)
        else:
            self._record()

    def _record(self) -> None:
        """Merely looking at a table writes no file."""
        state = self.state
        is_news, self._has_recorded = self._has_recorded or bool(state.given_settings), True
        method, detector = state.methods[state.result_method], state.report.recipe
        # The generation on show is a place in the search, and not its limit.
        if method.settings().get("generation") is not None:
            detector = method.detector(method.settings() | {"generation": None})
        settings = settings_of(state.report, detector) | {"checked": self.own.is_checked}
        state.review.remember(settings, is_news=is_news and self.own.in_file)

    def _start_afresh(self) -> None:
        state = self.state
        state.set_settings(self._first_settings)
        state.review.start_afresh()
        self.own.restored_from = ""


def announce(state: ExplorerState, matched: Matched, source: str) -> None:
    """Say on the status line that work was restored, and in a notice what needs attention."""
    state.part(ReviewingState).restored_from = source
    if matched.changed or matched.unmatched:
        select = {"Select the changed rows": lambda: state.select(state.review.changed)}
        state.question = Question(str(matched), select if matched.changed else {})
