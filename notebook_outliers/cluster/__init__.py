"""Clusterers."""

from .pam import PAM

__all__ = ["PAM"]
