"""Small values that tell whether two pages have the same text, or nearly the same. Pure."""

import hashlib
import re
import struct
import zlib
from dataclasses import dataclass

from crawl_mcp.crawl.scope import page_url
from crawl_mcp.models import Page
from crawl_mcp.page_key import page_key

_SAMPLED_LINES = 32
_LINE = struct.Struct(">IH")
_SAMPLED_LINE = re.compile(".{12}")
_NEARLY_SAME = 0.85
_LINK_WITH_PARAMETERS = re.compile(r"\]\([^()\s?;]{0,2000}+[?;][^()\s]{0,2000}+")
_VISIT_TOKEN = re.compile(
    r"[?&;](?:[\w-]*(?:nonce|token|csrf|sess|sid|signature)[\w-]*|s|sig|_)=[^&#?]{8,}", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Signature:
    """Jobs store this, so a new field needs a default."""

    key: str  # of the URL where the read ended
    text_hash: str = ""  # empty for a page with no text
    canonical_key: str = ""
    lines: str = ""  # a sample of the lines, each as 8 hex digits of its hash and 4 of its length
    heading: str = ""  # a hash of the title and the first line
    is_partial: bool = False  # part of the page is known to be missing

    def resembles(self, other: "Signature") -> bool:
        """Whether the other page has this one's heading and nearly all of its text."""
        if self.heading != other.heading:
            return False
        own, known = _SAMPLED_LINE.findall(self.lines), set(_SAMPLED_LINE.findall(other.lines))
        shared = sum(int(line[8:], 16) for line in own if line in known)
        return bool(own) and shared >= _NEARLY_SAME * sum(int(line[8:], 16) for line in own)


def signature_of(page: Page) -> Signature:
    key = _key(page.final_url or page.url) or page.url
    if not (document := page.document) or not document.markdown:
        return Signature(key)
    text = stable_text(page).encode(errors="replace")
    digest = hashlib.blake2b(text + document.title.encode(errors="replace"), digest_size=12)
    digest.update(document.image.data if document.image else b"")
    lines = text.split(b"\n")
    by_hash = dict(zip(map(zlib.crc32, filter(None, lines)), filter(None, lines), strict=True))
    sampled = sorted(by_hash)[:_SAMPLED_LINES]
    sample = b"".join([_LINE.pack(crc, min(len(by_hash[crc]), 0xFFFF)) for crc in sampled]).hex()
    heading = zlib.crc32(document.title.encode(errors="replace") + lines[0])
    canonical_key = _key(document.canonical_url or "") or key
    return Signature(
        key, digest.hexdigest(), canonical_key, sample, f"{heading:08x}", bool(document.incomplete)
    )


def stable_text(page: Page) -> str:
    """The page's text without what differs between visits: tokens in links, and its own URL before a #section."""
    text = page.document.markdown if page.document else ""
    text = text.replace(f"]({page.final_url}#", "](#")
    return _LINK_WITH_PARAMETERS.sub(lambda link: _VISIT_TOKEN.sub("", link[0]), text)


def _key(address: str) -> str | None:
    url = page_url(address) if address else None
    return page_key(url) if url else None
