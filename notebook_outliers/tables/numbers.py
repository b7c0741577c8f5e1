"""Numbers that were saved as text: decimal commas, digit groups, currencies, missing marks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._numeric.arrays import Floats, Mask

# Compared in lower case. In a column of words they stay words: "None" may be a category.
MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "<na>", "null", "(null)", "none", "nil"),
    *("missing", "unknown", "n.d.", "nd", "k.a.", "\\n", "?", ".", "..", "...", "-", "--", "---"),
    *("–", "—", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_MISSING = pa.array(MISSING_MARKS)
_SPACE = r"\s\x{a0}\x{202f}\x{2009}"
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|‰|USD|EUR|GBP|CHF|JPY|kr\.?|zł)"
_REWRITES = (
    (r"[\x{2212}\x{2013}]", "-"),
    (r"^'|^=\x22|\x22$", ""),
    (rf"[{_SPACE}]*{_UNIT}[{_SPACE}]*", ""),
    (r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2"),
    (rf"(\d)[{_SPACE}'’](\d{{3}})", r"\1_\2"),
    (rf"(\d)[{_SPACE}'’](\d{{3}})", r"\1_\2"),
    (r"∞", "inf"),
)
_SAMPLE_SIZE = 400


class AmbiguousNumbers(ValueError):
    """Raised where the digits alone cannot tell a decimal mark from a thousands separator."""


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}_]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    body = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[+-]?(?:(?:{body})(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_OTHER_MARK = {".": ",", ",": "."}


def _mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class NumberText:
    """A column of text, most of which reads as numbers under one decimal mark or the other."""

    digits: pa.Array
    missing: Mask
    fits: Mapping[str, Mask]

    @classmethod
    def of(cls, text: pa.Array) -> "NumberText | None":
        """Return None for a column of words, which a sample is enough to tell."""
        if len(text) > 2 * _SAMPLE_SIZE:
            filled = text.drop_null()
            sample = filled.take(np.arange(0, len(filled), len(filled) // _SAMPLE_SIZE + 1))
            if cls._scan(sample)._stray_share() > 0.75:
                return None
        scanned = cls._scan(text)
        return scanned if scanned._stray_share() < 0.5 else None

    @classmethod
    def _scan(cls, text: pa.Array) -> "NumberText":
        text = pc.utf8_trim_whitespace(text)
        missing = _mask(pc.or_(text.is_null(), pc.is_in(pc.utf8_lower(text), _MISSING)))
        missing = missing | _mask(text.is_null())
        unusual = _mask(pc.match_substring_regex(text, r"[^\d.,eE+-]|\d-$")) & ~missing
        if unusual.any():
            tidied = text.filter(unusual)
            for pattern, replacement in _REWRITES:
                tidied = pc.replace_substring_regex(tidied, pattern, replacement)
            text = pc.replace_with_mask(text, pa.array(unusual), tidied)
        fits = {
            mark: _mask(pc.match_substring_regex(text, pattern))
            for mark, pattern in _PATTERNS.items()
        }
        return cls(text, missing, fits)

    def _stray_share(self) -> float:
        filled = np.count_nonzero(~self.missing)
        return 1 - np.count_nonzero(self.fits["."] | self.fits[","]) / filled if filled else 0.0

    def own_mark(self) -> str | None:
        """Return the decimal mark that the column's own cells show, if any do."""
        point, comma = (np.count_nonzero(self.fits[mark]) for mark in ".,")
        return None if point == comma else "." if point > comma else ","

    def first_ambiguous(self) -> int | None:
        """Return the position of a cell such as 1,234, whose value depends on the mark."""
        marked = _mask(pc.match_substring_regex(self.digits, "[.,]"))
        open_to_both = marked & self.fits["."] & self.fits[","]
        return int(open_to_both.argmax()) if open_to_both.any() else None

    def values(self, decimal: str) -> Floats:
        """Return the numbers, with NaN for missing marks and for strays."""
        digits = pc.if_else(pa.array(self.fits[decimal]), self.digits, None)
        for old, new in ((_OTHER_MARK[decimal], ""), ("_", ""), (",", ".")):
            digits = pc.replace_substring(digits, old, new)
        return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)

    def strays(self, decimal: str) -> Mask:
        """Return which cells hold neither a number nor a missing mark."""
        return ~self.fits[decimal] & ~self.missing
