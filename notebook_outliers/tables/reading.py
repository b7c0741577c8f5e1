"""Files as people save them."""

import io
import os
from pathlib import Path

import pandas as pd


def read_table(source: str | os.PathLike[str] | bytes, name: str | None = None) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file, given its path or its bytes and name."""
    if isinstance(source, str | os.PathLike):
        name, source = Path(source).name, Path(source).read_bytes()
    suffix = Path(name or "").suffix.lower()
    if suffix == ".parquet":
        return pd.read_parquet(io.BytesIO(source))
    if suffix == ".xlsx":
        return pd.read_excel(io.BytesIO(source))
    return pd.read_csv(io.BytesIO(source), sep="\t" if suffix == ".tsv" else ",")
