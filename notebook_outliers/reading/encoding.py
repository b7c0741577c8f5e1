"""Text in any encoding, as UTF-8."""

import codecs
import re
from collections.abc import Iterator
from itertools import filterfalse, islice

from ..messages.remedies import Refusal, Remedy

_CHUNK_BYTES = 2**20
_SAMPLED_CHUNKS = 4
_NOT_LETTERS = b'0123456789,;."()+-'
# £, °C and µm are signs and units, and say nothing about a language.
_TELLING = re.compile(rb"[\0\xc0-\xff]|^(?=.{4}).*[\x80-\xbf]")
_PLAIN_NAME, _LATIN = re.compile(rb"[A-Z][a-z]{3,}"), re.compile(rb"[A-Za-z]{2}")
_FEWEST_NAMES, _MOST_NAMES = 4, 20
_TO_SPACES = bytes.maketrans(_NOT_LETTERS, b" " * len(_NOT_LETTERS))


def find_encoding(content: bytes) -> str:
    """Return chardet's answer for the distinct words with accents, and a few of the others.

    Digits and IDs read alike in every code page, and would drown the evidence.
    """
    if content.isascii() and b"\0" not in content[:8]:
        return "utf-8"
    import chardet

    chunks = _chunks(content)
    sampled = [next(chunks), *islice(filterfalse(bytes.isascii, chunks), _SAMPLED_CHUNKS)]
    words = dict.fromkeys(word for chunk in sampled for word in chunk.translate(_TO_SPACES).split())
    sample = b"\n".join(filter(_TELLING.search, words))
    # A last letter on its own would pass for half of a Japanese one. UTF-32 must stay aligned.
    sample += b"\n" if sample and b"\0" not in sample else b""
    # One "Genève" or "Città" fits several languages, and the names around it say which.
    names = list(islice(filter(_PLAIN_NAME.fullmatch, words), _MOST_NAMES))
    if len(names) >= _FEWEST_NAMES and _LATIN.search(sample):
        sample += b" ".join(names) + b"\n"
    found = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample) + 1,
        empty_input_encoding="cp1252",
    )
    if found["encoding"] is None:
        raise Refusal("it is not text, Excel or Parquet.", Remedy("save it as CSV"))
    return found["encoding"]


def _chunks(content: bytes) -> Iterator[bytes]:
    """Cut at line ends, so that no character is cut in two."""
    start = 0
    while start < len(content):
        end = content.find(b"\n", start + _CHUNK_BYTES) + 1 or len(content)
        yield content[start:end]
        start = end


def as_utf8(content: bytes, encoding: str, whole: bool = True) -> bytes:
    """Return the text without a byte order mark. Unless it is `whole`, its end may be broken."""
    try:
        name = codecs.lookup(encoding).name
        b"a".decode(name, errors="ignore")
    except (LookupError, TypeError):
        raise Refusal(
            f"there is no encoding called {encoding!r}.", Remedy("", "encoding", "cp1252")
        ) from None
    if name == "utf-8" and content.isascii():
        return content
    try:
        text = content.decode(name, errors="strict" if whole else "replace")
        return text.encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise Refusal(
            f"line {line:,} is not valid {encoding} text.",
            Remedy("to name the one that it was saved in", "encoding"),
            Remedy("mend that line"),
        ) from None
