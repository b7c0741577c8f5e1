"""Walk a long table in blocks, on as many threads as the numerical libraries are allowed."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from .arrays import row_blocks
from .progress import checkpoint

# With fewer blocks each, threads take longer to start than they save.
_BLOCKS_PER_THREAD = 8


def for_each_block(work: Callable[[slice], None], n_rows: int, n_columns: int, stage: str) -> None:
    """Call `work` on each block of rows. It must write only to those rows."""
    blocks = list(row_blocks(n_rows, n_columns))
    n_threads = len(blocks) // _BLOCKS_PER_THREAD
    if n_threads > 1:
        n_threads = min([n_threads, *(pool["num_threads"] for pool in threadpool_info())])
    checkpoint(stage, 0)
    if n_threads <= 1:
        _follow(map(work, blocks), len(blocks), stage)
        return
    # Each thread has a block of its own, and BLAS threads on top would only fight for the cores.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(n_threads) as threads:
        try:
            _follow(threads.map(work, blocks), len(blocks), stage)
        finally:
            threads.shutdown(cancel_futures=True)


def _follow(steps: Iterator[None], n_steps: int, stage: str) -> None:
    for done, _ in enumerate(steps, 1):
        checkpoint(stage, done / n_steps)
