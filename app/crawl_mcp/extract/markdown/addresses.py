"""The addresses of links and images, as Markdown can carry them."""

import re
from urllib.parse import quote

from crawl_mcp.extract.element_index import Attributes
from crawl_mcp.extract.markdown.emails import PROTECTED_PATH, unscramble
from crawl_mcp.urls import resolve_link

_LAZY_SOURCES = (
    "data-src",
    "data-lazy-src",
    "data-original",
    "data-actualsrc",
    "data-lazy",
    "data-lazyload",
    "data-echo",
    "zoomfile",
    "file",
)
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_PLACEHOLDER = re.compile(
    r"(?:^|/)(?:blank|spacer|pixel|transparent|clear|1x1|none|gr[ae]y|loading|lazy\w*|placeholder)\.(?:gif|png|svg)(?:$|\?)"
)
_CANDIDATE = re.compile(r"([^\s,]\S*)(?:\s+([\d.]+)[wx])?")
_UNSAFE = re.compile(r"[\x00-\x20<>\\`\x85\xa0\u2000-\u200b\u2028\u2029\u202f\u3000]")
_PARENTHESES = re.compile(r"[^()]*(?:\([^()]*\)[^()]*)*")
_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:")
_MAX_ICON_PIXELS = 32
_MAX_URL_CHARS = 2000


class Base:
    def __init__(self, url: str) -> None:
        self._url = url

    def absolute(self, reference: str) -> str:
        """Empty for an address that leads nowhere, such as a script or inline data."""
        if PROTECTED_PATH in reference:
            address = unscramble(reference.partition("#")[2])
            reference = f"mailto:{address}" if address else "about:"
        url = resolve_link(self._url, reference) or ""
        if len(url) > _MAX_URL_CHARS or not url[:7].lower().startswith(_SCHEMES):
            return ""
        url = _UNSAFE.sub(_quoted, url)
        if ("(" in url or ")" in url) and not _PARENTHESES.fullmatch(url):
            return url.replace("(", "%28").replace(")", "%29")
        return url


def image_source(attributes: Attributes) -> str:
    """Where the picture really is, which a lazy loader keeps out of `src`."""
    for name in (*_LAZY_SOURCES, "src"):
        if _is_real(source := (attributes.get(name) or "").strip()):
            return source
    for name in _SOURCE_SETS:
        candidates = [
            (len(size), size, url.rstrip(",")) for url, size in _CANDIDATE.findall(attributes.get(name) or "")
        ]
        if candidates and _is_real(source := max(candidates)[2]):
            return source
    return ""


def is_icon(attributes: Attributes) -> bool:
    """Icons, spacers and tracking pixels. A lazy image may state the size of its placeholder."""
    sizes = [(attributes.get(name) or "").removesuffix("px") for name in ("width", "height")]
    stated = [int(size) for size in sizes if size.isdecimal() and len(size) < 6]
    if not stated or (max(stated) <= 1 and any(name in attributes for name in _LAZY_SOURCES)):
        return False
    return max(stated) <= _MAX_ICON_PIXELS or min(stated) <= 2


def _quoted(match: re.Match[str]) -> str:
    return quote(match[0])


def _is_real(source: str) -> bool:
    return (
        bool(source)
        and not source.startswith(("data:", "blob:", "about:", "#"))
        and not _PLACEHOLDER.search(source)
    )
