"""Digits that spell a name, which reading them as a number would change."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .text import Bytes, matches

# A leading zero, a dialling code, or more digits than a whole number of 64 bits is sure to hold.
_SPELLED = r"^(0\d+|\+\d{7,}|\d{19,})$"
_SECTION = r"^\d+(\.(0|[1-9]\d?))?$"
_TENTHS = r"^\d+\.[1-9]0$"


def needs_its_spelling(digits: pa.Array) -> bool:
    """Whether cells that all read as numbers must stay text, even if they may be measured."""
    if matches(digits, "[.,]").any():
        return are_codes(digits)
    return bool(matches(digits, _SPELLED).any())


def code_tests(first: list[str]) -> Sequence[Callable[[Bytes], bool]]:
    """Return the quick tests for names that a column of plain numbers needs, given its `first`."""
    # Arrow takes 007 and 0x1F for whole numbers. Classes such as 008.45 have three digits.
    whole = all(cell.lstrip("-").isdigit() for cell in first)
    padded = whole or any(re.match(r"0\d|\d{3}", cell) for cell in first)
    sections = not whole and all(re.match(_SECTION, cell) for cell in first)
    return [_has_leading_zero] * padded + [_has_tenths] * sections


def _has_leading_zero(cells: Bytes) -> bool:
    zeros = cells.at(0) == ord("0")
    return bool(zeros.any() and (zeros & (cells.at(1) >= ord("0"))).any())


def _has_tenths(cells: Bytes) -> bool:
    tenths = cells.at(-1) == ord("0")
    if tenths.any() and (tenths := tenths & (cells.at(-3) == ord("."))).any():
        tenths &= cells.at(-2) != ord("0")
    return bool(tenths.any())


def are_codes(digits: pa.Array) -> bool:
    """Whether a column of cells that all read as numbers holds names, and no measurements."""
    if matches(digits, "[.,]").any():
        return _are_sections(digits) or _are_padded_classes(digits) or _are_assorted(digits)
    if not (spelled := matches(digits, _SPELLED)).any():
        return False
    lengths = pc.binary_length(digits).to_numpy()
    shortest = lengths[spelled].min()
    if shortest <= 3:
        # Hours and minutes are padded too, and a single 012 is as likely a slip.
        return bool(shortest == 3 == lengths.min() == lengths.max() and spelled.sum() > 1)
    # Telephone numbers differ in length, and one postcode may have lost its zero already.
    return bool(np.mean(lengths >= min(shortest - 1, 7)) > 0.9)


def _are_padded_classes(digits: pa.Array) -> bool:
    """Diagnoses run 008.45, 250.0, 401. An instrument that pads its numbers pads both ends."""
    if not matches(digits, r"^0\d").any() or not matches(digits, r"^\d+(\.\d+)?$").all():
        return False
    before = pc.binary_length(pc.replace_substring_regex(digits, r"\..*", ""))
    return len(before.unique()) == 1 < len(pc.binary_length(digits).unique())


def _are_assorted(digits: pa.Array) -> bool:
    """References from several sources, such as 007 and 4.2. No instrument writes both."""
    return bool(matches(digits, _SPELLED).mean() > 0.1 and not matches(digits, ",").any())


def _are_sections(digits: pa.Array) -> bool:
    """Whether 1.10 follows 1.9 here, and so differs from the 1.1 that is there too.

    Measurements that were typed with more or fewer decimals have 1.05 or 1.00, or have 1.70
    without the sixty that would come before it, or have a lone 1.10.
    """
    if not (tenths := matches(digits, _TENTHS)).any():
        return False
    if not matches(digits, _SECTION).all():
        return False
    short = pc.utf8_slice_codeunits(digits.filter(tenths), 0, -1)
    n_twinned = pc.sum(pc.is_in(short, digits.unique())).as_py()
    parts = pc.replace_substring_regex(digits.unique(), r"^\d+\.?", "0").unique().cast(pa.int8())
    counted_up = pc.max(parts).as_py() <= 10 + 2 * len(parts)
    return bool(counted_up and n_twinned >= 0.02 * len(digits))
