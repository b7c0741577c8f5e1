"""What every speed benchmark yields, and how it is timed."""

import statistics
import time
from typing import NamedTuple


class Comparison(NamedTuple):
    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    target: float | None = 2.0
    remark: str = ""

    @property
    def ratio(self):
        return self.peer_seconds / self.our_seconds


def seconds(work, repeats=7, budget=3.0):
    """Return the median time of `work()`, repeating it only while the budget of seconds lasts."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
