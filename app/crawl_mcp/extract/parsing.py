"""Parses a page, guarding against the shapes of markup that cost the parser quadratic time or memory."""

import re
from collections import Counter

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawl_mcp.errors import CrawlError, ErrorCode

MAX_DEPTH = 5_000
_CHUNK_CHARS = 32_768
_TAG = re.compile(r"<(?:!--.*?(?:-->|$)|(/?[a-z][^\s/<>]{0,30}))", re.DOTALL)
_UNCLOSED_FRAME = re.compile(r"<iframe\b[^<>]*>\s*(?=</noscript>)", re.IGNORECASE)
_FORMATTING_NAMES = "b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
_FORMATTING_TAG = re.compile(rf"<(/?)({_FORMATTING_NAMES})(?:\s[^<>]*)?>", re.IGNORECASE)
_WITH_ATTRIBUTES = re.compile(rf"<(?=[bcefinstuBCEFINSTU])(?ai:{_FORMATTING_NAMES})\s[^<>]*")
_MAX_OPEN_FORMATTING_TAGS = 20


def parse_html(html: str) -> LexborHTMLParser:
    """Raises `too_large` for a page that is nested too deeply."""
    if len(set(_WITH_ATTRIBUTES.findall(html))) > _MAX_OPEN_FORMATTING_TAGS:
        html = _limit_open_formatting(html)
    if html.count("<") >= 2 * MAX_DEPTH:
        _check_nesting(html)
    tree = _parse(html)
    # A browser skips <noscript>, so it never meets the unclosed <iframe> that here swallows the page.
    if any("</noscript>" in frame.text() for frame in tree.css("iframe")):
        return _parse(_UNCLOSED_FRAME.sub("", html))
    return tree


def _parse(html: str) -> LexborHTMLParser:
    # With mutation events on, each new <option> makes the parser go through all the earlier ones.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def _limit_open_formatting(html: str) -> str:
    """Takes the attributes off formatting tags, such as <font>, once many are left open.

    The parser reopens every unclosed one in each later paragraph, but at most three that are identical.
    """
    unclosed: Counter[str] = Counter()

    def limited(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        unclosed[name] = max(unclosed[name] - 1, 0) if tag[1] else unclosed[name] + 1
        return f"<{tag[1]}{name}>" if unclosed[name] > _MAX_OPEN_FORMATTING_TAGS else tag[0]

    return _FORMATTING_TAG.sub(limited, html)


def _check_nesting(html: str) -> None:
    """Counting unclosed tags overestimates depth, so a high count only has the page parsed up to there."""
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
    node, depth = _parse(html).root, 0
    while node is not None:
        node, depth = node.last_child, depth + 1
    return depth
