"""Files and DataFrames to a matrix and row positions."""

from .reading import read_table
from .table import Table, prepare

__all__ = ["Table", "prepare", "read_table"]
