"""A short digest of each cell, which is the same whatever dtype or reader carried the value.

Saved reviews hold these digests, so they can never change. docs/review-format.md defines them.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._numeric.arrays import Floats, Mask

Digests = NDArray[np.uint64]

DIGEST_BYTES = 6
_SPARE_BITS = np.uint64(64 - 8 * DIGEST_BYTES)
_NUMBER, _MOMENT, _TEXT = np.uint64(1), np.uint64(2), np.uint64(3)
_GAPS = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"], pa.large_string())
_LONG_WHOLE_NUMBER = r"^[+-]?\d{16,}$"
_PLAIN_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?|inf)$"
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?$"
_BLOCK_ROWS = 2**15


def mixed(words: Digests) -> Digests:
    """Scramble 64-bit words one to one, with the finaliser of SplitMix64."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def cell_digests(cells: pd.Series) -> Digests:
    """Return a digest for each cell, and 0 for a gap."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = cell_digests(pd.Series(cells.cat.categories))
        return np.append(levels, np.uint64(0))[cells.cat.codes.to_numpy()]
    if cells.dtype.kind == "M":
        return _of_moments(pd.DatetimeIndex(cells))
    if cells.dtype.kind == "m":
        return _of_numbers(pd.TimedeltaIndex(cells).total_seconds().to_numpy())
    if cells.dtype.kind in "biuf":
        values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        digests = _of_numbers(values)
        if cells.dtype.kind in "iu" and (long := np.abs(values) >= 1e15).any():
            digests[long] = _of_spellings(pa.array(cells[long]).cast(pa.large_string()))
        return digests
    blocks = [cells.iloc[at : at + _BLOCK_ROWS] for at in range(0, len(cells) or 1, _BLOCK_ROWS)]
    return np.concatenate([_of_spellings(_spelled(block)) for block in blocks])


def value_digests(values: list[Any]) -> Digests:
    """Return the digest that a cell would have with each of these values."""
    values = [v.total_seconds() if isinstance(v, pd.Timedelta) else v for v in values]
    return cell_digests(pd.Series(values, dtype=object))


def _spelled(cells: pd.Series) -> pa.Array:
    if isinstance(cells.dtype, pd.StringDtype) and cells.dtype.storage != "python":
        return pa.array(cells).cast(pa.large_string())
    spellings = [str(cell).encode(errors="replace") for cell in cells.tolist()]
    return pa.array(spellings, pa.large_string())


def _of_spellings(spellings: pa.Array | pa.ChunkedArray) -> Digests:
    """Text that spells a number, a truth value or an ISO date counts as that."""
    if isinstance(spellings, pa.ChunkedArray):
        spellings = spellings.combine_chunks()
    coded = spellings.fill_null("").dictionary_encode()
    text = pc.utf8_trim_whitespace(coded.dictionary)
    lower = pc.utf8_lower(text)
    digests = _of_text(text)
    if (numbers := _matching(lower, _PLAIN_NUMBER) & ~_matching(text, _LONG_WHOLE_NUMBER)).any():
        digests[numbers] = _of_numbers(lower.filter(numbers).cast(pa.float64()).to_numpy())
    if (truths := _matching(lower, "^(true|false)$")).any():
        digests[truths] = _of_numbers(_matching(lower.filter(truths), "true").astype(np.float64))
    if (dated := _matching(text, _ISO_MOMENT)).any():
        spelled = text.filter(dated).to_pylist()
        moments = pd.to_datetime(spelled, format="ISO8601", errors="coerce", utc=True)
        digests[dated] = np.where(moments.isna(), digests[dated], _of_moments(moments))
    digests[pc.is_in(lower, _GAPS).to_numpy(zero_copy_only=False)] = 0
    return digests[coded.indices.to_numpy()]


def _matching(text: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def rounded(values: Floats) -> Floats:
    """Keep 24 bits of each fraction, which forgives the last digits, where CSV readers differ."""
    fraction, exponent = np.frexp(values)
    with np.errstate(over="ignore"):
        short = np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)
    kept = np.where((values == np.rint(values)) & (exponent < 53), values, short) + 0.0
    return np.where(np.isnan(values), np.nan, kept)


def _of_numbers(values: Floats) -> Digests:
    return _finished(rounded(values).view(np.uint64), _NUMBER, np.isnan(values))


def _of_moments(moments: pd.DatetimeIndex) -> Digests:
    return _finished(moments.as_unit("us").asi8.view(np.uint64), _MOMENT, moments.isna())


def _of_text(text: pa.Array) -> Digests:
    """Sum a scrambled word for each byte and its place, which needs no loop over the cells."""
    _, offsets, content = text.buffers()
    ends = np.frombuffer(offsets, np.int64, len(text) + 1)
    letters = np.frombuffer(content or b"", np.uint8, ends[-1])
    places = np.arange(1, ends[-1] + 1) - np.repeat(ends[:-1], np.diff(ends))
    running = np.append(np.uint64(0), mixed((places * 256 + letters).view(np.uint64)).cumsum())
    return _finished(np.diff(running[ends]), _TEXT, np.diff(ends) == 0)


def _finished(words: Digests, kind: np.uint64, gaps: Mask) -> Digests:
    return np.where(gaps, np.uint64(0), mixed(mixed(words) + kind) >> _SPARE_BITS)
