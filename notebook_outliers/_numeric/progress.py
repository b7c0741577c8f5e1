"""Let long work report how far it is, and be stopped, without a callback in every signature."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(Exception):
    """Raised by a watcher to stop the work that it watches."""


@contextmanager
def watch(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(stage, fraction)` at every checkpoint inside the block."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def checkpoint(stage: str, fraction: float) -> None:
    """Tell the watcher, if any, that `fraction` of `stage` is done. It may raise `Cancelled`."""
    if watcher := _watcher.get():
        watcher(stage, fraction)
