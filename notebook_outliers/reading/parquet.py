"""Parquet files, whose cells have their types already."""

from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ..messages.remedies import Refusal, Remedy
from .content import random_access
from .sources import check_size, from_arrow


def read_parquet(stream: IO[bytes]) -> pd.DataFrame:
    try:
        file = pyarrow.parquet.ParquetFile(random_access(stream))
        check_size(file.metadata.num_rows, len(file.schema_arrow), in_file=True)
        return from_arrow(file.read(use_pandas_metadata=True))
    except (Refusal, MemoryError):
        raise
    # Arrow reports damage to the data as OSError, and pandas damage to its own part in many ways.
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        raise Refusal(
            "it is a Parquet file that is damaged or cut short.", Remedy("copy or save it again")
        ) from None
