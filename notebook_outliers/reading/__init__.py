"""A file to its cells as saved, and a DataFrame."""

from .files import SUFFIXES, SavedTable, TableFile, read_table, with_options
from .numbers import AmbiguousNumbers
from .sheet import Dialect, Preview, ReadingOptions

__all__ = [
    "SUFFIXES",
    "AmbiguousNumbers",
    "Dialect",
    "Preview",
    "ReadingOptions",
    "SavedTable",
    "TableFile",
    "read_table",
    "with_options",
]
