"""Stored pages, and when one may stand in for a read."""

import hashlib
import time
from dataclasses import dataclass, replace

from crawl_mcp.cache.freshness import conditions, fresh_for_s
from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.models import Document, Fingerprint, Method, Page, ReadRequest, Response
from crawl_mcp.urls import without_section

VERSION = 1
KEEP_S = 3600
# What scripts fetch can change while the markup does not, so a rendering is trusted only briefly.
FOLLOW_UP_S = 300


def fingerprint_of(response: Response) -> Fingerprint:
    # The type takes part because its charset decides what the bytes say.
    digest = hashlib.sha256(ascii(response.headers.get("content-type")).encode())
    digest.update(response.body)
    url = response.url.partition("#")[0]
    return Fingerprint(url, digest.hexdigest(), conditions(response.headers), fresh_for_s(response.headers))


@dataclass(frozen=True, slots=True)
class StoredPage:
    stored_at: float
    fingerprint: Fingerprint | None
    lists_links: bool
    fragment: str
    final_url: str | None
    status: int | None
    content_type: str | None
    method: Method | None
    fallback_reason: str | None
    document: Document

    @classmethod
    def of(cls, request: ReadRequest, page: Page, stored_at: float) -> "StoredPage":
        assert page.document
        facts = (page.final_url, page.status, page.content_type, page.method, page.fallback_reason)
        lists_links = request.extract.list_links or bool(page.document.links)
        return cls(stored_at, page.fingerprint, lists_links, _fragment(request), *facts, page.document)

    @property
    def page(self) -> Page:
        facts = (self.final_url, self.status, self.content_type, self.method, self.fallback_reason)
        return Page("", *facts, document=self.document, cached=True, fingerprint=self.fingerprint)

    @property
    def is_plain(self) -> bool:
        """Its text follows from the response's bytes alone."""
        return self.method == "fast_extract" and not self.fallback_reason

    def is_fresh(self, request: ReadRequest) -> bool:
        """Whether it may be used with no request to the site."""
        age_s = time.time() - self.stored_at
        if request.max_age_s is not None:
            return age_s < request.max_age_s
        if not self.fingerprint:
            return self.is_reusable_if_unchanged(request)
        # A response's freshness says nothing of the redirects that led to it.
        direct = self.fingerprint.url == request.url.partition("#")[0]
        return direct and age_s < self.fingerprint.fresh_for_s and self.is_reusable_if_unchanged(request)

    def is_reusable_if_unchanged(self, request: ReadRequest) -> bool:
        """Whether it may be used once the site's response is known to be the same."""
        recent = time.time() - self.stored_at < FOLLOW_UP_S
        return self.is_plain or (request.follow_up and request.max_age_s is None and recent)


class PageCache:
    def __init__(self, store: Store) -> None:
        self._entries = TypedCache(store, "page", VERSION, StoredPage, KEEP_S)

    async def get(self, request: ReadRequest) -> StoredPage | None:
        stored = await self._entries.get(_key(request))
        if not stored or (request.extract.list_links and not stored.lists_links):
            return None
        # Scripts can read the fragment, and show something else for each.
        return stored if stored.is_plain or _fragment(request) in ("", stored.fragment) else None

    async def put(self, request: ReadRequest, page: Page) -> None:
        if page.document and not page.error:
            await self._entries.put(_key(request), StoredPage.of(request, page, time.time()))


def _fragment(request: ReadRequest) -> str:
    return request.url.partition("#")[2]


def _key(request: ReadRequest) -> ReadRequest:
    """Everything that shapes the text, the caller's headers included."""
    extract = replace(request.extract, list_links=False)
    return replace(
        request, url=without_section(request.url), extract=extract, max_age_s=None, follow_up=False
    )
