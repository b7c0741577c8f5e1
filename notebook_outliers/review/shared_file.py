"""A review's file, which other reviews may be writing to as well."""

from collections.abc import Callable

import numpy as np
from filelock import FileLock, Timeout

from .._numeric.arrays import Ints
from ..reading.saving import Destination, deliver, insert_before_end
from ..reading.sources import local_path
from . import document
from .entries import BLANK, Entry
from .fingerprint import Fingerprint
from .holdings import NOTHING, Holdings, as_file, merged, placed

_LOCK_SECONDS = 30


class SharedFile:
    """Each save first takes in what others have saved since the last one.

    A long review that nobody else has touched only gains a line for each row that changed.
    """

    def __init__(self, path: Destination) -> None:
        self.path = local_path(path).resolve()
        if not self.path.parent.is_dir():
            raise FileNotFoundError(
                f"Cannot save {self.path.name}: there is no folder {self.path.parent}."
            )
        self._seen = bytearray()
        self._base = NOTHING
        self._entries: dict[int, Entry] = {}
        self._left_as: tuple[int, ...] = ()
        self._n_lines = 0

    def read(self) -> bytes:
        """Return the content, which is empty if there is no file yet."""
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def agree(self, content: bytes, holdings: Holdings) -> None:
        """Record that the file had `content`, which says `holdings`."""
        self._seen, self._entries = bytearray(content), dict(holdings.entries)
        self._base = holdings._replace(entries=self._entries)
        self._n_lines, self._left_as = len(self._entries), ()

    def save(
        self,
        ours: Holdings,
        edited: Ints | None,
        here: Fingerprint,
        take_in: Callable[[Holdings], Holdings],
    ) -> None:
        """Write `ours`, in which the rows `edited` since the last save may be known.

        `take_in` receives the changes of others, and returns the new whole.
        """
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_LOCK_SECONDS):
                if edited is not None and self._can_add(ours, len(edited)):
                    self._add(ours, np.unique(edited), here)
                else:
                    self._rewrite(ours, here, take_in)
                self._left_as = self._state()
        except Timeout:
            raise TimeoutError(
                f"Cannot save {self.path.name}: another program has been writing to it for "
                f"{_LOCK_SECONDS} seconds. The next change tries again."
            ) from None

    def _state(self) -> tuple[int, ...]:
        about = self.path.stat()
        return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns

    def _can_add(self, ours: Holdings, n_edited: int) -> bool:
        """Lines that no longer count may take up half of the file."""
        return (
            document.LONG_REVIEW <= self._n_lines <= 2 * len(ours.entries) - n_edited
            and n_edited < self._n_lines
            and ours.unmatched is self._base.unmatched
            and ours.settings == self._base.settings
            and self.path.exists()
            and self._state() == self._left_as
        )

    def _add(self, ours: Holdings, rows: Ints, here: Fingerprint) -> None:
        lines = document.further_lines(here.describe(rows, ours.entries))
        insert_before_end(lines, document.END, self.path)
        self._seen[-len(document.END) :] = lines + document.END
        self._entries.update((row, ours.entries.get(row, BLANK)) for row in rows.tolist())
        self._n_lines += len(rows)

    def _rewrite(
        self, ours: Holdings, here: Fingerprint, take_in: Callable[[Holdings], Holdings]
    ) -> None:
        if (content := self.read()) and content != self._seen:
            theirs, _ = placed(document.parsed(content), here)
            ours = take_in(merged(self._base, ours, theirs))
            self.agree(content, theirs)
        content = as_file(ours, here)
        deliver(content, self.path)
        self.agree(content, ours)
