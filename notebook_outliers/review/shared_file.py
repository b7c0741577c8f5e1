"""A review's file, which other reviews may be writing to as well."""

from collections.abc import Callable

from filelock import FileLock, Timeout

from ..reading.saving import Destination, deliver
from ..reading.sources import local_path
from . import document
from .fingerprint import Fingerprint
from .holdings import NOTHING, Holdings, as_file, merged, placed

_LOCK_SECONDS = 30


class SharedFile:
    """Each save first takes in what others have saved since the last one."""

    def __init__(self, path: Destination) -> None:
        self.path = local_path(path).resolve()
        if not self.path.parent.is_dir():
            raise FileNotFoundError(
                f"Cannot save {self.path.name}: there is no folder {self.path.parent}."
            )
        self._seen = b""
        self._base = NOTHING

    def read(self) -> bytes:
        """Return the content, which is empty if there is no file yet."""
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def agree(self, content: bytes, holdings: Holdings) -> None:
        """Record that the file had `content`, which says `holdings`."""
        self._seen = content
        self._base = holdings._replace(entries=dict(holdings.entries))

    def save(
        self, ours: Holdings, here: Fingerprint, take_in: Callable[[Holdings], Holdings]
    ) -> None:
        """Write `ours`. `take_in` receives the changes of others, and returns the new whole."""
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_LOCK_SECONDS):
                if (content := self.read()) and content != self._seen:
                    theirs, _ = placed(document.parsed(content), here)
                    ours = take_in(merged(self._base, ours, theirs))
                    self.agree(content, theirs)
                content = as_file(ours, here)
                deliver(content, self.path)
                self.agree(content, ours)
        except Timeout:
            raise TimeoutError(
                f"Cannot save {self.path.name}: another program has been writing to it for "
                f"{_LOCK_SECONDS} seconds. The next change tries again."
            ) from None
