"""Finds a page's body where it ships apart from the visible markup: in <noscript>, JSON-LD or hydration data."""

import json
import re
from collections.abc import Iterator
from html import escape, unescape
from typing import Any
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.models import DEFAULT_MIN_CONTENT_LENGTH

# Anything shorter may be a summary, and a browser may find more.
_MIN_BODY_CHARS = 500
_MIN_THREAD_CHARS = 150
_SCRIPT_NOTICE = re.compile("javascript|browser|navigateur|navegador|浏览器|ブラウザ|браузер", re.IGNORECASE)
_MAX_NOTICE_CHARS = 400
_STATE = re.compile(r"\s*(?:window\.|self\.|var |let |const )[\w$.]+\s*=\s*(?=\{\s*\")")
_BODY_KEY = re.compile(r"(?:article|post)?_?(?:body|content|html|text)_?(?:html|text)?", re.IGNORECASE)
_TITLE_KEYS = ("headline", "title", "name")
_ADDRESS_KEYS = ("slug", "url", "path", "permalink")
_PARTIAL_KEYS = ("truncated", "isTruncated", "isPreview", "paywalled")
_CUT_SHORT = re.compile(r"(?:\.\.\.|…|\b(?:read more|continue reading))\W{0,4}$", re.IGNORECASE)
_MARKUP = re.compile(r"</(?:p|div|h\d|li|a|b|strong|em|code)>|<br\s*/?>", re.IGNORECASE)
_MIN_TITLE_CHARS = 6
# Embedded text replaces the visible text only when it is this many times as long.
_GAIN = 2
_OPENING_CHARS = 60


def resolve_noscript(body: LexborNode) -> int:
    """Keeps <noscript> text only where it is the page itself, and returns its length."""
    worded = [(node, size) for node in body.css("noscript") if (size := len(node.text(strip=True)))]
    if not worded:
        return 0
    largest, size = max(worded, key=lambda found: found[1])
    chars = 0
    if size >= _MIN_THREAD_CHARS and size * 2 > len(body.text(strip=True)):
        pieces = largest.text(separator="\0", strip=True).split("\0")
        is_thread = (
            largest.css_first("article, [itemprop=text], [itemprop=articleBody], .Post-body") is not None
        )
        chars = sum(
            len(piece)
            for piece in pieces
            if is_thread or len(piece) > _MAX_NOTICE_CHARS or not _SCRIPT_NOTICE.search(piece)
        )
        if chars < (_MIN_THREAD_CHARS if is_thread else _MIN_BODY_CHARS):
            chars = 0
    around = set(_self_and_ancestor_ids(largest)) if chars else set()
    for node, _ in reversed(worded):
        if node.mem_id not in around:
            node.decompose(recursive=False)
    return chars


def _self_and_ancestor_ids(node: LexborNode | None) -> Iterator[int]:
    while node is not None:
        yield node.mem_id
        node = node.parent


def data_scripts(page: ElementIndex) -> list[str]:
    """The text of every script that may hold data. Call it while the tree still has them."""
    return [node.text() for node in page.tagged("script") if "src" not in node.attrs]


def embedded_body(scripts: list[str], title: str, url: str) -> LexborNode | None:
    """The longest whole text that the data gives under this page's own title or address."""
    best, heading = "", title
    for record in json_objects([script for script in scripts if len(script) > _MIN_BODY_CHARS]):
        for key, value in record.items():
            text = value.get("rendered") or value.get("html") if isinstance(value, dict) else value
            if (
                isinstance(text, str)
                and len(text) > max(len(best), _MIN_BODY_CHARS)
                and _BODY_KEY.fullmatch(key)
                and _is_this_page(record, title, url)
                and not _is_teaser(record, text)
            ):
                best, heading = text, _title_of(record) or title
    if not best:
        return None
    markup = as_markup(best)
    page = markup if "<h1" in markup else f"<h1>{escape(heading)}</h1>{markup}"
    tree = parse_html(f"<body>{page}")
    prepare(tree)
    return tree.body


def completes(body: LexborNode, page: LexborHTMLParser, prose_chars: int) -> bool:
    """Whether the page is a shell, or shows only the opening of that body. Any other has its own content."""
    if len(body.text(strip=True)) <= max(_GAIN * prose_chars, _MIN_BODY_CHARS):
        return False
    if prose_chars < DEFAULT_MIN_CONTENT_LENGTH:
        return True
    first = body.css_first("p")
    opening = "".join(first.text().split())[:_OPENING_CHARS] if first else ""
    return bool(opening and page.body and opening in "".join(page.body.text().split()))


def json_objects(scripts: list[str]) -> Iterator[dict[str, Any]]:
    """Every object in the scripts' data, at any depth, in the order written."""
    decoder = json.JSONDecoder(strict=False)
    stack = []
    for script in reversed(scripts):
        state = _STATE.match(script)
        try:
            stack.append(decoder.raw_decode(script[state.end() if state else 0 :].lstrip())[0])
        except (ValueError, RecursionError):
            continue
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            yield value
            stack += reversed(value.values())
        elif isinstance(value, list):
            stack += reversed(value)


def _title_of(record: dict[str, Any]) -> str:
    for key in _TITLE_KEYS:
        value = record.get(key)
        if isinstance(value := value.get("rendered") if isinstance(value, dict) else value, str):
            return " ".join(unescape(value).split())
    return ""


def _is_this_page(record: dict[str, Any], title: str, url: str) -> bool:
    """A front page's data holds whole articles too, under their own titles."""
    own = _title_of(record).casefold()
    if len(own) >= max(_MIN_TITLE_CHARS, len(title) / 3) and own in title.casefold():
        return True
    slug = urlsplit(url).path.rstrip("/").rpartition("/")[2]
    addresses = (record.get(key) for key in _ADDRESS_KEYS)
    return bool(slug) and any(
        isinstance(address, str) and address.rstrip("/").rpartition("/")[2] == slug for address in addresses
    )


def _is_teaser(record: dict[str, Any], text: str) -> bool:
    stated_words = str(record.get("wordCount", ""))
    return (
        _CUT_SHORT.search(re.sub(r"<[^<>]*>", "", text[-200:]).rstrip()) is not None
        or str(record.get("isAccessibleForFree")).lower() == "false"
        or any(record.get(key) is True for key in _PARTIAL_KEYS)
        or text in (record.get("description"), record.get("excerpt"))
        # Words have at least three characters with their space, except in scripts that use no spaces.
        or (stated_words[:9].isdecimal() and len(text.encode()) < 3 * int(stated_words[:9]))
    )


def as_markup(text: str) -> str:
    for candidate in (text, unescape(text)):
        if _MARKUP.search(candidate):
            return candidate
    return "".join(f"<p>{escape(unescape(line))}</p>" for line in text.splitlines() if line.strip())
