"""Files and DataFrames to a matrix and row positions."""

from .reading import SUFFIXES, TableFile, read_table
from .table import Table, prepare

__all__ = ["SUFFIXES", "Table", "TableFile", "prepare", "read_table"]
