"""Numbers that were saved as text: decimal commas, digit groups, units, missing marks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._numeric.arrays import Floats, Mask

# Compared in lower case. In a column of words they stay words: "None" may be a category.
MISSING_MARKS = frozenset(
    (
        *("", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "<na>", "null", "(null)", "none", "nil"),
        *("missing", "unknown", "n.d.", "nd", "k.a.", "\\n", "?", ".", "..", "...", "-", "--"),
        *("---", "–", "—", "#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
    )
)
_MISSING = pa.array(sorted(MISSING_MARKS))
# Glued to the digits, only these are units: "12A" and "3rd" are names.
_GLUED_UNIT = r"%|‰|°[CF]?|[kcmμn]?m[23]?|[kmμ]?g|[mμ]?[lL]|m?s|min|h|lbs?|oz|ft|in|[kMG]B|k?Wh?"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|kr\.?|zł"
_DIGITS = r"[\d.,](?:[\d.,_]|[eE][+-]?\d)*"
_AFFIXED = (
    rf"^(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY}|) ?(?P<number>[-+(]?{_DIGITS}[-)]?)"
    rf"(?P<after> ?(?:{_CURRENCY}|{_GLUED_UNIT})| [\pL°][\pL°/23.]{{0,11}}|)(?P<close>\)?)$"
)
_TIDYING = (
    (r"[\x{2212}\x{2013}]", "-"),
    (r"^'|^=\x22|\x22$|\x00", ""),
    (r"∞", "inf"),
    # Twice, because neighbouring matches share a digit.
    *[(r"(\d)[ '’](\d{3})", r"\1_\2")] * 2,
)
_NEGATIVE = r"^\((.*)\)$|^([\d.,_]+)-$"
_NUMBER_LIKE = re.compile(
    r"(?:[^\w\s]{0,3}|[A-Z]{1,2}\$|[A-Z]{3} ) ?\d[\d.,'’\s]*(?:[eE][+-]?\d+)?(.*)"
)
_SAMPLE_SIZE = 200
_OTHER_MARK = {".": ",", ",": "."}


class AmbiguousNumbers(ValueError):
    """Raised where the digits alone cannot tell a decimal mark from a thousands separator."""


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}_]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    body = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[+-]?(?:(?:{body})(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"


_PATTERNS = {mark: _pattern(mark, other) for mark, other in _OTHER_MARK.items()}


def looks_numeric(cell: str) -> bool:
    """A quick and generous test of one cell, for telling data from headings and words."""
    if found := _NUMBER_LIKE.fullmatch(cell):
        return len(found[1]) <= 12 and not any(map(str.isdigit, found[1].rstrip("23")))
    return cell.lower().lstrip("+-") in ("inf", "infinity")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_MARKS


def _matches(text: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(text, pattern)
    return found.fill_null(False).to_numpy(zero_copy_only=False)


@dataclass(frozen=True)
class NumberText:
    """A column of text as bare digits, and the cells that read under each decimal mark."""

    digits: pa.Array
    missing: Mask
    fits: Mapping[str, Mask]
    unit: str

    @classmethod
    def of(cls, text: pa.Array) -> "NumberText | None":
        """Return None for a column that is mostly words, which a sample is enough to tell."""
        filled = text.drop_null()
        if len(filled) > _SAMPLE_SIZE:
            filled = filled.take(np.arange(0, len(filled), len(filled) // _SAMPLE_SIZE + 1))
        sample = [cell for cell in map(str.strip, filled.to_pylist()) if not is_missing(cell)]
        if len(sample) > 5 and 4 * sum(map(looks_numeric, sample)) < len(sample):
            return None
        scanned = cls.scan(text)
        n_strays = int(scanned.strays.sum())
        return scanned if 2 * n_strays < max(int((~scanned.missing).sum()), 1) else None

    @classmethod
    def scan(cls, text: pa.Array, n_typed: int = 0) -> "NumberText":
        """Read `text`, in a column that has `n_typed` more cells that are numbers already."""
        text = pc.utf8_trim_whitespace(text.cast(pa.large_string()).fill_null(""))
        missing = pc.is_in(pc.utf8_lower(text), _MISSING).to_numpy(zero_copy_only=False)
        unusual, unit = _matches(text, r"[^\d.,eE+-]|\d-$") & ~missing, ""
        if unusual.any():
            bare, unit = _bare(text.filter(unusual), n_typed + int((~missing).sum()))
            text = pc.replace_with_mask(text, pa.array(unusual), bare)
        fits = {mark: _matches(text, pattern) for mark, pattern in _PATTERNS.items()}
        return cls(text, missing, fits, unit)

    @property
    def strays(self) -> Mask:
        """The cells that hold neither a number nor a missing mark."""
        return ~(self.fits["."] | self.fits[","] | self.missing)

    @cached_property
    def marked(self) -> Mask:
        return _matches(self.digits, "[.,]")

    @property
    def ambiguous(self) -> Mask:
        """The cells such as 1,234, whose value depends on the decimal mark."""
        return self.marked & self.fits["."] & self.fits[","]

    def own_mark(self) -> str | None:
        """Return the decimal mark that the column's cells show, unless a typo could explain it."""
        lead = np.count_nonzero(self.fits["."]) - np.count_nonzero(self.fits[","])
        if abs(lead) <= 0.03 * np.count_nonzero(self.ambiguous):
            return None
        return "." if lead > 0 else ","

    def is_code(self) -> bool:
        """Whether the digits spell a name: a postcode 01234, or more digits than a float holds."""
        if self.marked.any() or not (shaped := _matches(self.digits, r"^(0\d{3,}|\d{19,})$")).any():
            return False
        lengths = pc.binary_length(self.digits).to_numpy()
        return bool(np.mean(lengths[~self.missing] >= lengths[shaped].min() - 1) > 0.9)

    def values(self, decimal: str) -> Floats:
        """Return the numbers, with NaN for missing marks and for strays.

        A cell that reads under the other mark only, as 12,5 does among points, is read so.
        """
        values = self._read(self.fits[decimal], decimal)
        other = _OTHER_MARK[decimal]
        if (foreign := self.fits[other] & ~self.fits[decimal]).any():
            values = np.where(foreign, self._read(foreign, other), values)
        return values

    def _read(self, cells: Mask, decimal: str) -> Floats:
        digits = pc.if_else(pa.array(cells), self.digits, None)
        for old, new in ((_OTHER_MARK[decimal], ""), ("_", ""), (",", ".")):
            digits = pc.replace_substring(digits, old, new)
        return pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)


def _bare(text: pa.Array, n_filled: int) -> tuple[pa.Array, str]:
    """Strip the column's unit. A cell in another unit keeps it, and so shows up as a stray."""
    text = pc.utf8_normalize(text, "NFKC")
    for pattern, replacement in _TIDYING:
        text = pc.replace_substring_regex(text, pattern, replacement)
    parts = pc.extract_regex(text, _AFFIXED)

    def joined(*fields: str) -> pa.Array:
        nothing = pa.scalar("", text.type)
        return pc.binary_join_element_wise(*(pc.struct_field(parts, f) for f in fields), nothing)

    units = pc.utf8_trim_whitespace(joined("before", "after"))
    counts = units.filter(pc.not_equal(units, "")).value_counts()
    unit = ""
    if len(counts):
        commonest = counts[int(counts.field("counts").to_numpy().argmax())].as_py()
        unit = commonest["values"] if 2 * commonest["counts"] > n_filled else ""
    plain = pc.is_in(units, pa.array(["", unit], text.type))
    text = pc.if_else(plain, joined("sign", "number", "close"), text)
    return pc.replace_substring_regex(text, _NEGATIVE, r"-\1\2"), unit
