"""Whatever a user hands over, as a pandas DataFrame that shares its memory."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000


def check_size(n_rows: int, n_columns: int, in_file: bool = False) -> None:
    """Refuse a table past the stated limits before any work is spent on it.

    A file is read whole, so `columns` is no remedy for one.
    """
    if n_columns > MAX_COLUMNS:
        remedy = "Save a copy with fewer columns" if in_file else "Pass fewer `columns`"
        raise ValueError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. {remedy}."
        )
    if n_rows > MAX_ROWS or n_rows * n_columns > MAX_CELLS:
        remedy = "Save a smaller copy" if in_file else "Pass fewer rows or `columns`"
        raise ValueError(
            f"The table has {n_rows:,} rows of {n_columns:,} columns, and the limits are "
            f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells. {remedy}, or give "
            "`detect` a Dask DataFrame, which is scored one partition at a time."
        )


def local_path(path: str | os.PathLike[str]) -> Path:
    """Expand "~", but not in a name such as "~draft.csv", on which `Path.expanduser` raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def library_of(data: Any) -> str:
    """Return the top-level package of the object's class, without importing any candidate."""
    return type(data).__module__.partition(".")[0]


def as_frame(data: Any) -> pd.DataFrame:
    """Return `data` as a DataFrame whose later changes and the caller's stay apart."""
    if library_of(data) != "dask" and (shape := getattr(data, "shape", ())):
        check_size(shape[0], 1)
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if isinstance(data, pd.DataFrame):
        # From pandas 3 a shallow copy is made real by the first write to either side.
        return data.copy(deep=int(pd.__version__.partition(".")[0]) < 3)
    if library_of(data) in ("polars", "pyarrow"):
        data = data.collect() if hasattr(data, "collect") else data
        return pd.DataFrame(data.to_pandas())
    if library_of(data) == "dask":
        raise TypeError(
            "A Dask collection cannot be held as one table. Give a Dask DataFrame to `detect`, "
            "or take a part of it with `.sample(frac=...).compute()`."
        )
    if library_of(data) == "scipy":
        raise TypeError("Sparse matrices are not supported. Convert with `.toarray()`.")
    if not isinstance(data, dict | list | tuple) and not hasattr(data, "__array__"):
        raise TypeError(
            "data must be a pandas or polars DataFrame, an array or the path of a file, "
            f"not {type(data).__name__}."
        )
    if not isinstance(data, dict | list | tuple):
        data = np.asanyarray(data)
        if data.ndim not in (1, 2):
            raise ValueError(
                f"An array needs rows and columns, and this one has shape {data.shape}. "
                "Reshape it to (rows, columns)."
            )
    return pd.DataFrame(list(data) if isinstance(data, tuple) else data, copy=True)


def distinct_names(labels: Iterable[Hashable]) -> list[str]:
    """Return a different, non-empty string for each column label."""
    names = [_name(label, position) for position, label in enumerate(labels)]
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while (candidate := f"{name} ({seen[name]})") in taken:
                seen[name] += 1
            names[position] = candidate
            taken.add(candidate)
    return names


def _name(label: Hashable, position: int) -> str:
    if isinstance(label, tuple):
        label = " ".join(str(part) for part in label if part != "")
    if isinstance(label, int | np.integer) and label < MAX_COLUMNS // 2:
        return f"column {label}"
    return f"Unnamed: {position}" if label is None or label == "" else str(label)
