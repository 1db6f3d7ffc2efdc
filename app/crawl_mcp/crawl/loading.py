"""Gets a page from its site: over plain HTTP, and in the browser where that would do better."""

from dataclasses import dataclass, replace

from yarl import URL

from crawl_mcp.browser.renderer import Renderer
from crawl_mcp.cache.freshness import fresh_for_s
from crawl_mcp.cache.pages import StoredPage, fingerprint_of
from crawl_mcp.crawl.fallback import better_of, failure_of, reason_to_render
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, NotAWebPageError
from crawl_mcp.extract.document import extract, is_slow_to_read
from crawl_mcp.models import Document, ExtractOptions, Fingerprint, Method, Page, ReadRequest, Response
from crawl_mcp.net.client import Gate, HttpClient
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.identity import ACCEPT_MARKDOWN
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.urls import without_section
from crawl_mcp.workers.pool import WorkerPool

# Rendering stops this much before the deadline, to leave time to return what plain HTTP found.
_RENDER_MARGIN_S = 0.25


@dataclass(frozen=True, slots=True)
class Load:
    request: ReadRequest  # its URL is checked, and holds no credentials
    deadline: Deadline
    gate: Gate | None
    stored: StoredPage | None  # to return if the site's response has not changed

    @property
    def url(self) -> URL:
        return URL(self.request.url, encoded=True)


class PageLoader:
    def __init__(
        self,
        guard: AddressGuard,
        http: HttpClient,
        renderer: Renderer,
        workers: WorkerPool,
        hosts: HostLimits,
    ) -> None:
        self._guard = guard
        self._http = http
        self._renderer = renderer
        self._workers = workers
        self._hosts = hosts

    async def load(self, load: Load) -> tuple[Page, Fingerprint | None]:
        if not load.request.prefer_fast or load.request.wait_for:
            try:
                return await self._render(load, "browser"), None
            except NotAWebPageError:
                return await self._fetch(load)

        fast, fingerprint = await self._fetch(load)
        reason = reason_to_render(fast, load.request.min_content_length)
        if fast.cached or not reason or not load.request.may_render:
            return fast, fingerprint
        try:
            return better_of(fast, await self._render(load, "browser_fallback"), reason), fingerprint
        except NotAWebPageError:
            return fast, fingerprint

    async def page_from(self, request: ReadRequest, response: Response, method: Method) -> Page:
        document: Document | None = None
        try:
            run = self._workers.run_heavy if is_slow_to_read(response) else self._workers.run
            document = await run(extract, response, request.extract)
            error = failure_of(response, document, request.extract.selector)
        except CrawlError as unreadable:
            error = unreadable if 200 <= response.status < 300 else failure_of(response, None)
        return Page(
            request.url,
            final_url=without_section(response.url),
            status=response.status,
            content_type=response.media_type[:100] or None,
            method=method,
            document=document,
            error=error,
            retry_after_s=retry_after_s(response.headers) if error else None,
        )

    async def _fetch(self, load: Load) -> tuple[Page, Fingerprint | None]:
        request, url = load.request, load.url
        # A site's own Markdown has no elements to select, and no menus to find links in.
        headers = (
            (ACCEPT_MARKDOWN, *request.headers) if request.extract == ExtractOptions() else request.headers
        )
        known = load.stored and load.stored.fingerprint
        try:
            async with self._http.visit(url, load.deadline, dict(headers).items(), load.gate) as visit:
                if known:
                    visit.conditions[known.url] = known.conditions
                while True:
                    response = await visit.get(url)
                    seen = fingerprint_of(response)
                    if load.stored and known and seen.url == known.url:
                        if response.status == 304:
                            return load.stored.page, replace(known, fresh_for_s=fresh_for_s(response.headers))
                        if response.status == load.stored.status and seen.body_hash == known.body_hash:
                            return load.stored.page, seen
                    page = await self.page_from(request, response, "fast_extract")
                    signals = page.document and page.document.signals
                    if not (signals and signals.refresh_url) or signals.challenge or response.status != 200:
                        return page, seen
                    url = visit.redirect(response, signals.refresh_url)
        except CrawlError as error:
            return Page(request.url, method="fast_extract", error=error), None

    async def _render(self, load: Load, method: Method) -> Page:
        try:
            # The browser's proxy guards every connection; this only spares a launch.
            self._guard.check_literal(load.url.raw_host or "")
            early = load.deadline.sooner_by(_RENDER_MARGIN_S)
            async with early.enforce():
                if load.gate:
                    await load.gate(load.url)
                async with self._hosts.slot(load.url):
                    response = await self._renderer.render(load.request, early)
        except CrawlError as error:
            return Page(load.request.url, method=method, error=error)
        return await self.page_from(load.request, response, method)
