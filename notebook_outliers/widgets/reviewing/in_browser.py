"""Keep the review, the settings and an uploaded file in the browser, and bring them back."""

import json
from collections.abc import Mapping
from typing import Any

from ...messages.remedies import Refusal
from ...review.entries import merged_mapping
from ..review_state import ReviewingState
from ..runtime import BrowserStore, Kept, Rule, Scheduler
from ..session import running_cell
from ..state import ExplorerState
from .keeper import SETTLING_TIME, announce
from .kept_file import FileKeeper, ReferenceKeeper

_MOST_TAGS = 50
_SOURCE = "this browser"


class BrowserKeeper(Rule[ExplorerState]):
    """Decisions belong to a table's rows in a notebook. Settings and an upload belong to a cell."""

    def __init__(self, state: ExplorerState, scheduler: Scheduler) -> None:
        self.own = state.part(ReviewingState)
        super().__init__(state, scheduler, self.own)
        if self.own.kept_in is False:
            return
        self._store = BrowserStore(scheduler, lambda status: setattr(self.own, "browser", status))
        self._called_with = _flat(state.get_settings())
        self._cell = [running_cell() or json.dumps(self._called_with, sort_keys=True)]
        self._awaits_settings = False
        self._initial: dict[str, Any] = {}
        self._settings: dict[str, Any] = {}
        self._file = FileKeeper(state, scheduler, self._store, self._cell)
        self.on_stop(self._file.close)
        self.on_stop(ReferenceKeeper(state, scheduler, self._store, self._cell).close)
        self.watch("opened", self._begin)
        self.watch("review_edits", lambda: self._save("review"))
        self.watch("result", self._save_settings)

    def _begin(self) -> None:
        state, review = self.state, self.state.review
        self.scheduler.forget(self._save_settled)
        for kind in ("review", "settings"):
            self._store.drop(kind)
        if self.own.in_file:
            return
        chosen = {name: getattr(state, name) for name in ("columns", "roles", "truth")}
        self._initial = self._called_with | json.loads(json.dumps(chosen)) | {"checked": False}
        self._settings, self._awaits_settings = self._initial, True
        tags = list(review.table.frame.columns[:_MOST_TAGS])
        self._store.shelf("review", tags, review.to_bytes, self._take_review)
        self._store.shelf("settings", self._cell, self._settings_content, self._take_settings)

    def _save(self, kind: str) -> None:
        if shelf := self._store.shelves.get(kind):
            shelf.save()
        self._file.keep()

    def _take_review(self, kept: Kept) -> bool:
        review = self.state.review
        try:
            matched = review.catch_up(kept.content, kept.base)
        except Refusal:
            return False
        with self.state.changing():
            self.own.arrivals += 1
            if kept.base is None and not review.is_empty:
                announce(self.state, matched, _SOURCE)
        return True

    def _present_settings(self) -> dict[str, Any]:
        return _flat(self.state.get_settings()) | {"checked": self.own.is_checked}

    def _save_settings(self) -> None:
        """What code sets is set again by the same code, so only a gesture is cause to save."""
        if self.scheduler.in_gesture and self.state.result is not None:
            was, self._settings = self._settings, self._present_settings()
            if was != self._settings:
                self.scheduler.later(SETTLING_TIME, self._save_settled)

    def _save_settled(self) -> None:
        self._save("settings")

    def _settings_content(self) -> bytes:
        """A blank review carries them, so that they come back only to a related table."""
        carrier = self.state.review.blank()
        carrier.remember({"initial": self._initial, "later": self._settings})
        return carrier.to_bytes()

    def _take_settings(self, kept: Kept) -> bool:
        state, carrier = self.state, self.state.review.blank()
        try:
            carrier.restore(kept.content)
        except Refusal:
            return False
        if not self._awaits_settings:
            return True
        self._awaits_settings = False
        saved, present = carrier.settings, self._present_settings()
        # A setting that the call or later code has changed since is theirs to decide.
        wanted = merged_mapping(saved["initial"], present, saved["later"])
        if wanted != present:
            with state.changing():
                state.set_settings(_nested(wanted))
                self.own.restored_from = _SOURCE
                self.own.arrivals += 1
                self.own.checks += bool(wanted["checked"])
        return True


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Name each method's settings as "clusters.alpha". The review holds the verdicts on groups."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, dict) and name not in ("roles", "ranges", "missing"):
            flat |= {f"{name}.{key}": v for key, v in value.items() if key != "group_verdicts"}
        else:
            flat[name] = value
    return flat


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {"clusters": {"group_verdicts": None}}
    for name, value in flat.items():
        method, _, key = name.rpartition(".")
        (nested.setdefault(method, {}) if method else nested)[key] = value
    return nested
