"""A DataFrame to typed columns with roles."""

# Notebooks that the command writes import TableFile from here.
from ..reading import TableFile
from .table import Table, prepare

__all__ = ["Table", "TableFile", "prepare"]
