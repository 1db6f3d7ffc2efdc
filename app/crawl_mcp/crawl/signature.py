"""Small values that tell whether two pages have the same text, or nearly the same. Pure."""

import hashlib
import re
import zlib
from dataclasses import dataclass

from crawl_mcp.crawl.scope import page_url
from crawl_mcp.models import Page
from crawl_mcp.page_key import page_key

_SAMPLED_LINES = 48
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
    lines: tuple[int, ...] = ()  # a sample of the lines, each as a hash with its length in the low 16 bits

    def resembles(self, other: "Signature") -> bool:
        """Whether nearly all of this page's text is on the other page."""
        known = set(other.lines)
        shared = sum(line & 0xFFFF for line in self.lines if line in known)
        return bool(self.lines) and shared >= _NEARLY_SAME * sum(line & 0xFFFF for line in self.lines)


def signature_of(page: Page) -> Signature:
    key = _key(page.final_url or page.url) or page.url
    if not (document := page.document) or not document.markdown:
        return Signature(key)
    text = stable_text(page).encode(errors="replace")
    digest = hashlib.blake2b(text + document.title.encode(errors="replace"), digest_size=12)
    digest.update(document.image.data if document.image else b"")
    lines = {zlib.crc32(line) << 16 | min(len(line), 0xFFFF) for line in text.split(b"\n") if line}
    canonical_key = _key(document.canonical_url or "") or key
    return Signature(key, digest.hexdigest(), canonical_key, tuple(sorted(lines)[:_SAMPLED_LINES]))


def stable_text(page: Page) -> str:
    """The page's text without what differs between visits: tokens in links, and its own URL before a #section."""
    text = page.document.markdown if page.document else ""
    text = text.replace(f"]({page.final_url}#", "](#")
    return _LINK_WITH_PARAMETERS.sub(lambda link: _VISIT_TOKEN.sub("", link[0]), text)


def _key(address: str) -> str | None:
    url = page_url(address) if address else None
    return page_key(url) if url else None
