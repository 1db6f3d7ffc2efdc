"""Reads pages as a crawler should: within a site's scope, its robots.txt and its Crawl-delay."""

import asyncio
import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog
from yarl import URL

from crawl_mcp.crawl.credentials import secret_part
from crawl_mcp.crawl.links import CrawlLink, is_unsafe, key_in
from crawl_mcp.crawl.page import PageReader
from crawl_mcp.crawl.robots import Robots, RobotsRules
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.crawl.sitemaps import Sitemaps
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Document, Link, Page, ReadRequest
from crawl_mcp.net.client import Gate
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.urls import loggable, parse_url

log = structlog.get_logger()

SITEMAP_LIMIT_S = 8
# Checking more links than this against robots.txt takes long enough to hold up other callers.
_INLINE_LINKS = 100


class SiteReader:
    def __init__(self, reader: PageReader, robots: Robots, sitemaps: Sitemaps, hosts: HostLimits) -> None:
        self._reader = reader
        self._robots = robots
        self._sitemaps = sitemaps
        self._hosts = hosts
        self._on_request: Callable[[], None] = lambda: None

    def counting(self, on_request: Callable[[], None]) -> "SiteReader":
        """A reader that calls this before each request, redirects and sitemaps included. Raising refuses it."""
        reader = copy.copy(self)
        reader._on_request = on_request
        return reader

    def gate(self, deadline: Deadline) -> Gate:
        """For fetching a file that is no page as politely as pages are."""
        return partial(self._admit, None, deadline)

    async def read(
        self, request: ReadRequest, scope: SiteScope | None, deadline: Deadline, previous: Page | None = None
    ) -> Page:
        """A page with no scope is one that the caller named in a batch, and is read on request."""
        if not scope:
            return await self._reader.read(request, deadline, None, previous)
        page = await self._read_politely(request, scope, deadline, previous)
        if page.error and page.error.code is ErrorCode.ROBOTS_DISALLOWED:
            # If the URL itself is allowed, it redirected to one that is not.
            with suppress(CrawlError):
                await self._check(scope, deadline, parse_url(request.url))
                return replace(page, error=_redirected_away())
        return page

    async def read_entry(
        self, spec: CrawlSpec, request: ReadRequest, deadline: Deadline, previous: Page | None = None
    ) -> tuple[Page, Site | None]:
        """The entry page, and the site if that page could be read."""
        entry = await self._read_politely(request, None, deadline, previous)
        return await self._with_site(spec, request, entry, deadline)

    async def reuse_entry(
        self, spec: CrawlSpec, request: ReadRequest, entry: Page, deadline: Deadline
    ) -> tuple[Page, Site | None]:
        """As `read_entry`, for a page that the caller has just read. Raises if robots.txt forbids it."""
        await self._check(None, deadline, parse_url(entry.final_url or entry.url))
        return await self._with_site(spec, request, entry, deadline)

    async def _with_site(
        self, spec: CrawlSpec, request: ReadRequest, entry: Page, deadline: Deadline
    ) -> tuple[Page, Site | None]:
        if not (entry.document or entry.links) or not entry.final_url:
            return entry, None
        landing = parse_url(entry.final_url)
        scope = SiteScope.around(landing, spec.include, spec.exclude)
        prefer_fast = request.prefer_fast
        signals = entry.document and entry.document.signals
        if prefer_fast and request.may_render and signals and (signals.scripted or entry.fallback_reason):
            entry, prefer_fast = await self._compare(entry, request, scope, deadline)
            log.debug("site_compared_with_browser", url=loggable(str(landing)), rendering_all=not prefer_fast)
        rules = await self._rules(landing, deadline)
        return entry, Site(str(landing), scope, prefer_fast, rules.delay_s if rules else 0)

    async def sitemap_links(self, site: Site, deadline: Deadline) -> list[Link]:
        soon = Deadline(min(SITEMAP_LIMIT_S, deadline.remaining_s / 4))
        findings = await self._sitemaps.read(parse_url(site.landing), soon, self.gate(soon))
        return [Link(listing.url) for listing in findings.pages]

    async def mark_forbidden(self, site: Site, links: Sequence[CrawlLink], deadline: Deadline) -> None:
        """Marks the links that the landing origin's robots.txt forbids. Others are checked when they are read."""
        landing = parse_url(site.landing)
        if links and (rules := await self._rules(landing, deadline)):
            mark = partial(_mark_forbidden, rules, f"{landing.origin()}/", links)
            await asyncio.to_thread(mark) if len(links) > _INLINE_LINKS else mark()

    async def _rules(self, url: URL, deadline: Deadline) -> RobotsRules | None:
        with suppress(CrawlError):
            return await self._robots.rules_for(url, deadline)
        return None

    async def _compare(
        self, entry: Page, request: ReadRequest, scope: SiteScope, deadline: Deadline
    ) -> tuple[Page, bool]:
        """Reads the entry page the other way too. Returns the page to keep, and whether plain HTTP will do."""
        was_rendered = entry.method != "fast_extract"
        other_way = replace(request, prefer_fast=was_rendered, may_render=not was_rendered)
        other = await self._read_politely(other_way, None, deadline)
        plain, rendered = (other, entry) if was_rendered else (entry, other)
        if not rendered.document:
            return plain, True
        if plain.document and not _scripts_matter(scope, plain.document, rendered.document):
            return entry, True
        return rendered, False

    async def _read_politely(
        self, request: ReadRequest, scope: SiteScope | None, deadline: Deadline, previous: Page | None = None
    ) -> Page:
        is_signed_in = scope and not secret_part(request.identity).is_anonymous
        gate = partial(self._admit_if_safe if is_signed_in else self._admit, scope, deadline)
        page = await self._reader.read(request, deadline, gate, previous)
        # The gate sees neither a cached page nor the redirects that a browser follows.
        if page.final_url and (page.cached or page.method != "fast_extract"):
            try:
                await self._check(scope, deadline, parse_url(page.final_url))
            except CrawlError as error:
                return Page(page.url, error=error)
        return page

    async def _admit_if_safe(self, scope: SiteScope | None, deadline: Deadline, url: URL) -> None:
        """A link that looks harmless can redirect to one that signs out."""
        if is_unsafe(str(url)):
            raise _redirected_away()
        await self._admit(scope, deadline, url)

    async def _admit(self, scope: SiteScope | None, deadline: Deadline, url: URL) -> None:
        delay_s = await self._check(scope, deadline, url)
        self._on_request()
        if delay_s:
            await self._hosts.pace(url, delay_s)

    async def _check(self, scope: SiteScope | None, deadline: Deadline, url: URL) -> float:
        """Raises if the crawl may not request the URL. Returns the Crawl-delay."""
        if scope and not scope.contains(url):
            raise _redirected_away()
        rules = await self._robots.rules_for(url, deadline)
        rules.check(url)
        return rules.delay_s


def _redirected_away() -> CrawlError:
    return CrawlError(ErrorCode.OFF_SITE, "The page redirects out of the crawl.")


def _mark_forbidden(rules: RobotsRules, origin: str, links: Sequence[CrawlLink]) -> None:
    for link in links:
        if link.url.startswith(origin):
            try:
                rules.check(URL(link.url, encoded=True))
            except CrawlError:
                link.skip = "robots"


def _scripts_matter(scope: SiteScope, plain: Document, rendered: Document) -> bool:
    if len(rendered.markdown) - len(plain.markdown) > max(40, len(plain.markdown) / 20):
        return True
    before = {link.url for link in plain.links}
    added = {
        key_in(scope, link.url) for link in rendered.links if link.url not in before and not link.feed
    } - {None}
    return bool(added) and not added <= {key_in(scope, url) for url in before}
