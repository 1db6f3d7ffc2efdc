"""Chooses how to get a page from its site: over plain HTTP, and in the browser where that would do better."""

from dataclasses import replace

import structlog
from cachetools import TTLCache

from crawl_mcp.browser.renderer import Renderer
from crawl_mcp.crawl.fallback import better_of, reason_to_render, was_refused
from crawl_mcp.crawl.fetching import Load, PageFetcher, wrapped_url_of
from crawl_mcp.crawl.page_builder import LoadedPage, PageBuilder
from crawl_mcp.errors import CrawlError, NotAWebPageError
from crawl_mcp.models import Identity, Method, Page, Response
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.readers.table import Readers
from crawl_mcp.urls import loggable, site_of

# A site that lets only the browser in, for this many pages in a row, is not asked over plain HTTP for a while.
REFUSALS_TO_REMEMBER = 2
REMEMBER_S = 600
_MAX_SITES = 10_000
# Rendering stops this much before the deadline, to leave time to return what plain HTTP found.
_RENDER_MARGIN_S = 0.25
_REFUSED_RECENTLY = "Fast extraction failed on this site's last pages: it lets only a browser in."

log = structlog.get_logger()


class PageLoader:
    def __init__(
        self,
        fetcher: PageFetcher,
        builder: PageBuilder,
        renderer: Renderer,
        guard: AddressGuard,
        hosts: HostLimits,
        readers: Readers,
    ) -> None:
        self._fetcher = fetcher
        self._builder = builder
        self._renderer = renderer
        self._guard = guard
        self._hosts = hosts
        self._readers = readers
        self._refusals: TTLCache[tuple[str, Identity], int] = TTLCache(_MAX_SITES, REMEMBER_S)

    async def load(self, load: Load) -> LoadedPage:
        request = load.request
        # A site's API is at another host, which a crawl's gate knows nothing about.
        if not load.gate and (page := await self._read_site_api(load)):
            return LoadedPage(page)
        if not request.prefer_fast or request.wait_for:
            browsed = await self._render(load, "browser", "the caller asked")
            return await (self._fetcher.unwrap(load, browsed) if browsed else self._fetcher.fetch(load))
        if request.may_render and self._refusals.get(_visitor(load), 0) >= REFUSALS_TO_REMEMBER:
            return await self._load_from_refusing_site(load)

        plain = await self._fetcher.fetch(load)
        if not plain.page.error:
            self._refusals.pop(_visitor(load), None)
        reason = reason_to_render(plain.page, request)
        if plain.page.cached or not reason or not request.may_render:
            return plain
        if not (browsed := await self._render(load, "browser_fallback", reason)):
            return plain
        if was_refused(plain.page) and not browsed.page.error:
            self._refusals[_visitor(load)] = self._refusals.get(_visitor(load), 0) + 1
        loaded = better_of(plain, browsed, reason)
        # A document that the plain HTML named has been tried already.
        is_new = wrapped_url_of(loaded.page, request) != wrapped_url_of(plain.page, request)
        return await self._fetcher.unwrap(load, loaded) if is_new else loaded

    async def _read_site_api(self, load: Load) -> Page | None:
        async def build(response: Response) -> Page:
            return (await self._builder.build(load.request, response, "site_api", load.deadline)).page

        return await self._readers.read(load.request, load.deadline, build)

    async def _load_from_refusing_site(self, load: Load) -> LoadedPage:
        browsed = await self._render(load, "browser_fallback", _REFUSED_RECENTLY)
        if not browsed:
            return await self._fetcher.fetch(load)
        if was_refused(browsed.page) or browsed.page.status is None:
            self._refusals.pop(_visitor(load), None)
        page = replace(browsed.page, fallback_reason=_REFUSED_RECENTLY)
        return await self._fetcher.unwrap(load, replace(browsed, page=page))

    async def _render(self, load: Load, method: Method, reason: str) -> LoadedPage | None:
        """None for a download or a file, which only plain HTTP can read."""
        log.debug("rendering_page", url=loggable(load.request.url), reason=reason)
        try:
            # The browser's proxy guards every connection. Checking here too saves a launch.
            self._guard.check_literal(load.url.raw_host or "")
            early = load.deadline.sooner_by(_RENDER_MARGIN_S)
            async with early.enforce():
                if load.gate:
                    await load.gate(load.url)
                async with self._hosts.slot(load.url):
                    response = await self._renderer.render(load.request, early)
        except NotAWebPageError:
            return None
        except CrawlError as error:
            return LoadedPage(Page(load.request.url, method=method, error=error))
        return await self._builder.build(load.request, response, method)


def _visitor(load: Load) -> tuple[str, Identity]:
    return site_of(load.url), load.request.identity
