"""Stored pages, and when one may be used in place of a new read."""

import hashlib
import time
from dataclasses import dataclass, replace

from crawl_mcp.cache.freshness import conditions, fresh_for_s, may_be_kept
from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.models import Document, Fingerprint, Method, Page, ReadRequest, Response
from crawl_mcp.urls import without_section

VERSION = 2
KEEP_S = 3600
# How long a page that must not be reused is kept, so that its further pieces come from the same text.
PAGING_S = 300
# What scripts fetch can change while the markup does not, so a rendering is trusted only briefly.
FOLLOW_UP_S = 300
# Stack Exchange forbids repeating a request to its API sooner than this.
SITE_API_FRESH_S = 60


def fingerprint_of(response: Response) -> Fingerprint:
    # The type is hashed too, because its charset changes the text.
    digest = hashlib.sha256(ascii(response.headers.get("content-type")).encode())
    digest.update(response.body)
    # The validators of a response that was cut off describe the whole page, which we do not have.
    validators = () if response.incomplete else conditions(response.headers)
    return Fingerprint(
        response.url.partition("#")[0], digest.hexdigest(), validators, fresh_for_s(response.headers)
    )


@dataclass(frozen=True, slots=True)
class CachePolicy:
    """What a response allows beyond its `Fingerprint`, which a page read only in the browser lacks."""

    paging_only: bool = False
    follow_up_s: float = FOLLOW_UP_S  # how long it answers further questions with no request

    @classmethod
    def of(cls, response: Response) -> "CachePolicy":
        is_whole = not (response.incomplete or response.unfinished)
        follow_up_s = min(FOLLOW_UP_S, fresh_for_s(response.headers, default_s=FOLLOW_UP_S))
        return cls(not (is_whole and may_be_kept(response.headers)), follow_up_s)


@dataclass(frozen=True, slots=True)
class StoredPage:
    stored_at: float
    policy: CachePolicy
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
    def of(cls, request: ReadRequest, page: Page, policy: CachePolicy, stored_at: float) -> "StoredPage":
        assert page.document
        facts = (page.final_url, page.status, page.content_type, page.method, page.fallback_reason)
        lists_links = request.extract.list_links or bool(page.document.links)
        return cls(
            stored_at, policy, page.fingerprint, lists_links, _fragment(request), *facts, page.document
        )

    @property
    def page(self) -> Page:
        facts = (self.final_url, self.status, self.content_type, self.method, self.fallback_reason)
        may_keep = not self.policy.paging_only
        return Page(
            "", *facts, document=self.document, cached=True, fingerprint=self.fingerprint, may_keep=may_keep
        )

    @property
    def is_plain(self) -> bool:
        """Whether its text depends only on the response's bytes, and on no script or unfinished OCR."""
        return self.method == "fast_extract" and not self.fallback_reason and not self.document.pages_for_ocr

    @property
    def age_s(self) -> float:
        return time.time() - self.stored_at

    def reason_to_serve(self, request: ReadRequest) -> str | None:
        """Why it may be used with no request to the site, or None if it may not."""
        if request.max_age_s is not None:
            return "within the caller's max_age_s" if self.age_s < request.max_age_s else None
        if request.paging:
            return "paging"
        # browse_page may have changed the page a moment ago, as this same visitor.
        if request.session:
            return None
        if self.method == "site_api" and self.age_s < SITE_API_FRESH_S:
            return "the site's API was just asked"
        if not self.is_reusable_if_unchanged(request):
            return None
        if not self.fingerprint:
            return (
                "a follow-up question" if request.follow_up and self.age_s < self.policy.follow_up_s else None
            )
        # A response's freshness says nothing of the redirects that led to it.
        direct = self.fingerprint.url == request.url.partition("#")[0]
        return "fresh by the site's headers" if direct and self.age_s < self.fingerprint.fresh_for_s else None

    def is_reusable_if_unchanged(self, request: ReadRequest) -> bool:
        """Whether it may be used once the site's response is known to be the same."""
        if self.document.pages_for_ocr and _fragment(request).startswith("page="):
            return False
        is_follow_up = request.follow_up and request.max_age_s is None and not request.session
        return self.is_plain or (is_follow_up and self.age_s < FOLLOW_UP_S)


class PageCache:
    def __init__(self, store: Store) -> None:
        self._entries = TypedCache(store, "page", VERSION, StoredPage, KEEP_S)

    async def get(self, request: ReadRequest) -> StoredPage | None:
        stored = await self._entries.get(_key(request))
        if not stored or (request.extract.list_links and not stored.lists_links):
            return None
        if stored.policy.paging_only and not request.paging:
            return None
        # Scripts can read the fragment and show something else for each, and OCR starts at the page that it names.
        return stored if stored.is_plain or _fragment(request) in ("", stored.fragment) else None

    async def put(self, request: ReadRequest, page: Page, policy: CachePolicy) -> None:
        if page.document and not page.error:
            stored = StoredPage.of(request, page, policy, time.time())
            await self._entries.put(_key(request), stored, PAGING_S if policy.paging_only else KEEP_S)


def _fragment(request: ReadRequest) -> str:
    return request.url.partition("#")[2]


def _key(request: ReadRequest) -> ReadRequest:
    """Everything that shapes the text, the caller's headers and session included."""
    return replace(
        request,
        url=without_section(request.url),
        extract=replace(request.extract, list_links=False),
        max_age_s=None,
        follow_up=False,
        paging=False,
        parameters=(),
    )
