"""A page's terms in four bytes each, so that a query need not open every page of a job."""

import re
import struct
import zlib
from collections import Counter
from functools import lru_cache

from crawl_mcp.answer.blocks import without_link_targets
from crawl_mcp.answer.terms import QueryTerms
from crawl_mcp.models import Document

# Each entry is a term's hash, with the bit length of its count in the low bits.
COUNT_BITS = 4
_TOKEN = re.compile(r"[0-9A-Za-z\x80-\U0010ffff]+")
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_HEADING_REPEATS = 3
_LONGEST_WORD = 40


def language_of(document: Document | None) -> str:
    code = document.metadata.get("language", "")[:2].lower() if document else ""
    return code if code.isascii() and code.isalpha() else "en"


def index_of(document: Document | None) -> bytes:
    if not document:
        return b""
    text, language = without_link_targets(document.markdown), language_of(document)
    headings = " ".join([document.title, *_HEADING.findall(text), ""])
    counts: Counter[int] = Counter()
    for token, times in Counter(_TOKEN.findall(headings * _HEADING_REPEATS + text)).items():
        for term in (_remembered if len(token) <= _LONGEST_WORD else _hashes_in)(token, language):
            counts[term] += times
    most = 2**COUNT_BITS - 1
    entries = [term << COUNT_BITS | min(times.bit_length(), most) for term, times in counts.items()]
    return struct.pack(f"<{len(entries)}I", *entries)


def weighted_hashes(text: str, language: str) -> dict[int, float]:
    """The text's terms, less the pairs of words and the exact spellings, which ranking passages sees to."""
    weights: dict[str, float] = {}
    # In lower case as well, so that `removePrefix` and `removeprefix` find each other.
    for spelling in {text, text.lower()}:
        weights |= QueryTerms(spelling, language=language).weights
    return {
        zlib.crc32(term.encode()) >> COUNT_BITS: weight
        for term, weight in weights.items()
        if " " not in term and not term.startswith("=")
    }


def _hashes_in(token: str, language: str) -> tuple[int, ...]:
    return tuple(weighted_hashes(token, language))


_remembered = lru_cache(maxsize=50_000)(_hashes_in)
