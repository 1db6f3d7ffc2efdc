"""The entries of a job's logs, as compressed JSON. Every later release must open them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from crawl_mcp.crawl.service import LlmStep
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Document, Fingerprint, Link, Page

T = TypeVar("T")

_PAGE_FIELDS = ("url", "final_url", "status", "content_type", "method", "fallback_reason", "retry_after_s")
_DOCUMENT_FIELDS = (
    "markdown",
    "title",
    "metadata",
    "anchors",
    "incomplete",
    "next_page_url",
    "canonical_url",
)
# A later release may have written a code that this one lacks.
_CODES = {code.value: code for code in ErrorCode}
_COMPRESSION = 3


@dataclass(frozen=True, slots=True)
class JobSpec:
    crawl: CrawlSpec
    llm: LlmStep | None = None


@dataclass(frozen=True, slots=True)
class PageChange:
    change: Literal["added", "changed", "removed"]
    url: str
    title: str = ""
    page: int | None = None
    diff: str = ""


def pack(value: object) -> bytes:
    return zlib.compress(to_json(value), _COMPRESSION)


def unpack(kind: type[T], packed: bytes) -> T:
    return parse(kind, zlib.decompress(packed))


def parse(kind: type[T], text: bytes) -> T:
    value: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return value


def pack_page(crawled: CrawledPage, for_refresh: bool = False) -> bytes:
    """With `for_refresh`, it also holds what a crawl needs when the site says that the page is unchanged."""
    page, document = crawled.page, crawled.page.document
    stored = {name: getattr(page, name) for name in _PAGE_FIELDS} | {
        "document": document and {name: getattr(document, name) for name in _DOCUMENT_FIELDS},
        "error": page.error and [page.error.code, page.error.message],
        "extra": crawled.extra,
    }
    if for_refresh:
        stored |= {"fingerprint": page.fingerprint, "links": page.links}
    return pack(stored)


def unpack_page(packed: bytes, for_refresh: bool = False) -> CrawledPage:
    stored = from_json(zlib.decompress(packed))
    document, error = stored["document"], stored["error"]
    fingerprint = stored.get("fingerprint") if for_refresh else None
    links = _links(stored.get("links", ())) if for_refresh else ()
    page = Page(
        **{name: stored.get(name) for name in _PAGE_FIELDS},
        document=document and Document(**_known(document), links=links),
        error=error and CrawlError(_CODES.get(error[0], ErrorCode.INTERNAL), error[1]),
        fingerprint=fingerprint and _adapter(Fingerprint).validate_python(fingerprint),
        spare_links=() if document else links,
    )
    return CrawledPage(page, stored["extra"])


def _known(document: dict[str, Any]) -> dict[str, Any]:
    return {name: document[name] for name in _DOCUMENT_FIELDS if name in document}


def _links(stored: Sequence[object]) -> tuple[Link, ...]:
    links: tuple[Link, ...] = _adapter(tuple[Link, ...]).validate_python(stored)
    return links


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
