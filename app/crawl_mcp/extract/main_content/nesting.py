"""Refuses markup nested so deeply that parsing it would take quadratic time."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.errors import CrawlError, ErrorCode

MAX_DEPTH = 5_000
_CHUNK_CHARS = 32_768
_TAG = re.compile(r"<(?:!--.*?(?:-->|$)|(/?[a-z][^\s/<>]{0,30}))", re.DOTALL)


def check_nesting(html: str) -> None:
    """Counting unclosed tags overestimates depth, so a high count only has the page parsed up to there."""
    if html.count("<") < 2 * MAX_DEPTH:
        return
    unclosed: Counter[str] = Counter()
    suspicious = MAX_DEPTH
    for start in range(0, len(html), _CHUNK_CHARS):
        end = start + _CHUNK_CHARS
        found = Counter(filter(None, _TAG.findall(html[start:end].lower())))
        unclosed += {name: count - found[f"/{name}"] for name, count in found.items() if name[0] != "/"}
        unclosed -= {
            name[1:]: count for name, count in found.items() if name[0] == "/" and name[1:] not in found
        }
        if unclosed.total() > suspicious:
            if _open_elements(html[:end]) > MAX_DEPTH:
                raise CrawlError(
                    ErrorCode.TOO_LARGE,
                    f"The page nests its elements deeper than the limit of {MAX_DEPTH:,} levels. "
                    "Try another source.",
                )
            suspicious = unclosed.total() + max(MAX_DEPTH, unclosed.total() // 4)


def _open_elements(html: str) -> int:
    node, depth = LexborHTMLParser(html).root, 0
    while node is not None:
        node, depth = node.last_child, depth + 1
    return depth
