"""Reads a page over plain HTTP: conditional requests, meta refreshes, and pages that only wrap a document."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

import structlog
from yarl import URL

from crawl_mcp.cache.freshness import fresh_for_s
from crawl_mcp.cache.pages import CachePolicy, StoredPage, fingerprint_of
from crawl_mcp.crawl.page_builder import LoadedPage, PageBuilder
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.document import is_slow_to_read
from crawl_mcp.models import ExtractOptions, Page, ReadRequest, Response, Signals
from crawl_mcp.net.client import Gate, HttpClient, Visit
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.sessions.session import Session
from crawl_mcp.urls import loggable

_REFUSING_PAGES = (ErrorCode.BOT_WALL, ErrorCode.ACCESS_DENIED)
_MAX_WRAPPER_HOPS = 3

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Load:
    """One read's inputs."""

    request: ReadRequest  # its URL is checked, and holds no credentials
    deadline: Deadline
    gate: Gate | None
    stored: StoredPage | None  # to return if the site's response has not changed

    @property
    def url(self) -> URL:
        return URL(self.request.url, encoded=True)


class PageFetcher:
    def __init__(self, http: HttpClient, sessions: Sessions, builder: PageBuilder) -> None:
        self._http = http
        self._sessions = sessions
        self._builder = builder

    async def fetch(self, load: Load) -> LoadedPage:
        try:
            async with self._open(load) as fetch:
                return await fetch.run()
        except CrawlError as error:
            return LoadedPage(Page(load.request.url, method="fast_extract", error=error))

    async def unwrap(self, load: Load, rendered: LoadedPage) -> LoadedPage:
        """The document that a rendered page only displays, or that page if it has content of its own."""
        if not (wrapped_url := wrapped_url_of(rendered.page, load.request)):
            return rendered
        async with self._open(replace(load, stored=None)) as fetch:
            return await fetch.unwrap(rendered, wrapped_url)

    @asynccontextmanager
    async def _open(self, load: Load) -> AsyncIterator["_Fetch"]:
        async with (
            self._sessions.open(load.request.session) as session,
            self._http.visit(
                load.url, load.deadline, load.request.headers, load.gate, session.cookies
            ) as visit,
        ):
            yield _Fetch(load, visit, session, self._builder)


def wrapped_url_of(page: Page, request: ReadRequest) -> str | None:
    is_readable = not page.error or page.error.code is ErrorCode.EMPTY_PAGE
    signals = page.document and page.document.signals
    return signals.wrapped_url if signals and is_readable and not request.extract.selector else None


class _Fetch:
    def __init__(self, load: Load, visit: Visit, session: Session, builder: PageBuilder) -> None:
        self._load = load
        self._visit = visit
        self._session = session
        self._builder = builder
        # A site's own Markdown has no elements to select, and no menus to find links in.
        visit.prefers_markdown = load.request.extract == ExtractOptions()
        if known := load.stored and load.stored.fingerprint:
            visit.conditions[known.url] = known.conditions

    async def run(self) -> LoadedPage:
        url = self._load.url
        while True:
            response, loaded = await self._get(url)
            page = loaded.page
            signals = (page.document and page.document.signals) or Signals()
            if page.cached or signals.challenge or response.status != 200:
                return loaded
            if signals.refresh_url:
                log.debug("following_meta_refresh", url=loggable(response.url))
                url = self._visit.redirect(response.url, signals.refresh_url)
            elif wrapped_url := wrapped_url_of(page, self._load.request):
                return await self.unwrap(loaded, wrapped_url)
            else:
                return loaded

    async def _get(self, url: URL) -> tuple[Response, LoadedPage]:
        response = await self._visit.get(url)
        loaded = await self._page_from(response)
        is_refused = loaded.page.error and loaded.page.error.code in _REFUSING_PAGES
        if is_refused and (second := await self._visit.get_again_as_chrome(response)):
            return second, await self._page_from(second)
        return response, loaded

    async def unwrap(self, wrapper: LoadedPage, wrapped_url: str) -> LoadedPage:
        """The document that a page only displays, or that page, marked as incomplete, if it cannot be read."""
        assert wrapper.page.document and wrapper.page.final_url
        log.debug("following_wrapped_document", url=loggable(wrapper.page.final_url))
        try:
            inner = await self._get_wrapped(wrapper.page.final_url, wrapped_url)
            error = inner and inner.page.error
        except CrawlError as failure:
            inner, error = None, failure
        # HTML in place of the file is a download page or an error message.
        if inner and not error and inner.page.document and not inner.page.document.signals:
            return inner
        missing = f"The document that this page displays could not be read. {error or ''}".strip()
        document = replace(wrapper.page.document, incomplete=missing)
        # With no fingerprint, an unchanged wrapper cannot keep the next read from trying again.
        page = replace(wrapper.page, document=document, fingerprint=None)
        return LoadedPage(page, CachePolicy(paging_only=True))

    async def _get_wrapped(self, page_url: str, reference: str) -> LoadedPage | None:
        """An API viewer may name its description by way of a script and a configuration file."""
        # With `content="full"`, a description would come as its source, which is not what the page displays.
        request = replace(self._load.request, extract=replace(self._load.request.extract, content="main"))
        for _ in range(_MAX_WRAPPER_HOPS):
            response = await self._visit.get(self._visit.redirect(page_url, reference))
            if response.status != 200 or is_slow_to_read(response):
                return await self._page_from(response, request)
            found = await self._builder.follow_reference(response, page_url)
            if not isinstance(found, str):
                return await self._page_from(found, request) if found else None
            reference = found
        return None

    async def _page_from(self, response: Response, request: ReadRequest | None = None) -> LoadedPage:
        response = self._session.redact(response)
        seen, stored = fingerprint_of(response), self._load.stored
        if stored and (known := stored.fingerprint) and seen.url == known.url:
            if response.status == 304:
                seen = replace(known, fresh_for_s=fresh_for_s(response.headers))
            if response.status in (304, stored.status) and seen.body_hash == known.body_hash:
                log.debug("page_unchanged", url=loggable(response.url), status=response.status)
                return LoadedPage(replace(stored.page, fingerprint=seen), CachePolicy.of(response))
        loaded = await self._builder.build(
            request or self._load.request, response, "fast_extract", self._load.deadline
        )
        return replace(loaded, page=replace(loaded.page, fingerprint=seen))
