"""Cutting a long document into parts that fit a model."""

import math

from crawl_mcp.extract.text_breaks import break_before

_HEADINGS = ("\n# ", "\n## ", "\n### ")


def split(text: str, max_chars: int) -> list[str]:
    """Parts of about equal size that join to `text`, each cut before a heading if one is near."""
    parts = []
    start = 0
    while (left := len(text) - start) > max_chars:
        even = left // math.ceil(left / max_chars)
        earliest, latest = start + even * 3 // 4, start + min(max_chars, even * 5 // 4 + 1)
        headings = (at + 1 for mark in _HEADINGS if (at := text.rfind(mark, earliest, latest)) >= 0)
        end = next(headings, None) or break_before(text, start, latest)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def halve(text: str) -> list[str]:
    return split(text, len(text) * 2 // 3)
