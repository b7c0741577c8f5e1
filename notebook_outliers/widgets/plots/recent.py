"""The few results that were used last."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Going through findings turns a plot among a few pairs of axes, which these make quick."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._kept: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return what is kept under `key`, or else keep what `make` gives."""
        self._kept[key] = self._kept.pop(key) if key in self._kept else make()
        if len(self._kept) > self._capacity:
            del self._kept[next(iter(self._kept))]
        return self._kept[key]

    def clear(self) -> None:
        self._kept.clear()
