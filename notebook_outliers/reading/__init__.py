"""A file to its cells as saved, and a DataFrame."""

from .files import SUFFIXES, TableFile, read_table

__all__ = ["SUFFIXES", "TableFile", "read_table"]
