"""Walk a long table in blocks, on as many threads as the numerical libraries are allowed."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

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
    threads = ThreadPoolExecutor(max(n_threads, 1))
    try:
        checkpoint(stage, 0)
        for done, _ in enumerate((threads.map if n_threads > 1 else map)(work, blocks), 1):
            checkpoint(stage, done / len(blocks))
    finally:
        threads.shutdown(cancel_futures=True)
