"""Bundled public tables, and generators of tables whose outliers are known."""

from .bundled import load_hbk, load_mammals, load_penguins, load_stars, load_wood
from .shapes import make_shapes
from .situations import make_situation

__all__ = [
    "load_hbk",
    "load_mammals",
    "load_penguins",
    "load_stars",
    "load_wood",
    "make_shapes",
    "make_situation",
]
