"""A person's decisions on a table, and the file that keeps them."""

from .review import DECISIONS, Review

__all__ = ["DECISIONS", "Review"]
