"""Intermediate results that several fits to one matrix have in common."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")


class SharedWork:
    """A bounded memo for fits to one matrix. It changes how long a fit takes, never its result.

    Pass the same instance as `fit(X, shared=...)` while `X` stays the same, and a new one when
    `X` changes.
    """

    def __init__(self, capacity: int = 96) -> None:
        self._capacity = capacity
        self._results: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the result stored under `key`, which must name everything that it depends on."""
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        # Computing outside the lock lets a quick fit overtake a slow one on another thread.
        result = compute()
        with self._lock:
            self._results[key] = result
            if len(self._results) > self._capacity:
                self._results.popitem(last=False)
        return result
