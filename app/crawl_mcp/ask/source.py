"""Reads a site for one question: within a number of requests, and with the help of its search indexes."""

import asyncio
import math
import re
from collections.abc import Callable, Sequence

from crawl_mcp.ask.search_indexes import FULL_TEXT, MKDOCS, SPHINX, Listed, listed_pages
from crawl_mcp.browser.series import on_page_request
from crawl_mcp.crawl.links import CrawlLink, key_in
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.signature import Signature
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Page
from crawl_mcp.net.client import HttpClient
from crawl_mcp.urls import parse_url

MAX_REQUESTS = 300
# robots.txt, and the HTTP client's own second tries, do not pass the counter.
_UNCOUNTED_REQUESTS = 5
_OUT_OF_REQUESTS = f"A question may make {MAX_REQUESTS} requests."
_PUBLISHED_S = 3
_MAX_INDEX_BYTES = 30_000_000
_MOST_LISTED = 3000
# On the scale of links' scores: what a page gains by being a search index's best match.
_MATCH_WEIGHT = 0.5
_SPHINX_PAGE = re.compile(r"(.*/)genindex(\.html|/)")


class QuestionSource(PageSource):
    def __init__(self, spec: CrawlSpec, crawler: Crawler, http: HttpClient) -> None:
        super().__init__(spec, crawler.sites.counting(self._count), crawler.workers, crawler.embedder)
        self._http = http
        self._sphinx_page: re.Match[str] | None = None
        self.requests = 0
        # Called when a page that is being rendered goes past the limit.
        self.on_limit: Callable[[], None] = lambda: None
        self._heaviest = 0  # the most requests of one rendering

    def was_refused(self, page: Page) -> bool:
        """Whether the page was not read because no requests were left."""
        return bool(page.error and _OUT_OF_REQUESTS in page.error.message)

    def pages_within_limit(self, site: Site | None) -> float:
        """How many pages may be read at once, if each needs as many requests as the heaviest rendering so far."""
        if not site or site.prefer_fast:
            return math.inf
        # One rendering alone shows what the others will need.
        return self._requests_left // self._heaviest if self._heaviest else 1

    async def read_entry(self, link: CrawlLink, deadline: Deadline) -> tuple[CrawledPage, Site | None]:
        self._count_rendering()
        return await super().read_entry(link, deadline)

    async def read(self, link: CrawlLink, site: Site | None, deadline: Deadline) -> CrawledPage:
        self._count_rendering()
        return await super().read(link, site, deadline)

    async def inspect(
        self, link: CrawlLink, page: Page, site: Site | None
    ) -> tuple[Signature | None, list[CrawlLink]]:
        signature, links = await super().inspect(link, page, site)
        # Its links lead to Markdown copies of the text that it holds.
        return signature, [] if link.depth and _is_full_text(link.url) else links

    async def score(self, links: Sequence[CrawlLink], inherited: float = 0) -> None:
        # Sphinx links most pages to its general index, which shows where the manual starts and how pages end.
        matches = (_SPHINX_PAGE.fullmatch(link.url) for link in links if not link.skip)
        self._sphinx_page = self._sphinx_page or next(filter(None, matches), None)
        await super().score(links, inherited)

    async def published_links(self, entry: CrawlLink, site: Site, deadline: Deadline) -> list[CrawlLink]:
        if site.crawl_delay_s:
            # Only a few requests fit in the time, and most of these files do not exist.
            return []
        soon = deadline.within(_PUBLISHED_S)
        in_sitemap, listed = await asyncio.gather(
            # The sitemap takes a quarter of the time that it is given.
            super().published_links(entry, site, deadline.within(4 * _PUBLISHED_S)),
            self._listed(site, soon),
        )
        listed = sorted(listed, key=lambda each: -each.match)[:_MOST_LISTED]
        matches = {key_in(site.scope, each.link.url): each.match for each in reversed(listed)}
        links = await self.links_below(entry, site, [each.link for each in listed])
        for link in links:
            link.score += _MATCH_WEIGHT * matches[link.key] ** 2
        return [*links, *in_sitemap]

    async def _listed(self, site: Site, deadline: Deadline) -> list[Listed]:
        root = f"{parse_url(site.landing).origin()}/"
        folder = f"{root[:-1]}{site.scope.folder}/"
        sphinx_base, suffix = self._sphinx_page.groups() if self._sphinx_page else (folder, ".html")
        files = [
            (SPHINX, sphinx_base),
            *((name, base) for name in (MKDOCS, FULL_TEXT) for base in {folder, root}),
        ]
        found = await asyncio.gather(
            *(self._read_index(name, base, suffix, site, deadline) for name, base in files)
        )
        every = [each for listed in found for each in listed]
        # A full text that names no pages cannot cite them, and would repeat those that an index lists.
        return [each for each in every if not _is_full_text(each.link.url)] or every

    async def _read_index(
        self, name: str, base: str, suffix: str, site: Site, deadline: Deadline
    ) -> list[Listed]:
        assert self.spec.query
        try:
            url, headers = parse_url(base + name), self.request_for(base + name, site).headers
            async with (
                deadline.enforce(),
                self._http.visit(url, deadline, headers, self._sites.gate(deadline)) as visit,
            ):
                response = await visit.get(url, _MAX_INDEX_BYTES)
                if response.status == 200:
                    return await self._workers.run(
                        listed_pages, name, base, response, self.spec.query, suffix
                    )
        except CrawlError:
            pass  # These files only help to choose among pages that links lead to as well.
        return []

    @property
    def _requests_left(self) -> int:
        return MAX_REQUESTS - _UNCOUNTED_REQUESTS - self.requests

    def _count(self) -> None:
        if self._requests_left <= 0:
            raise CrawlError(ErrorCode.INVALID_ARGUMENT, _OUT_OF_REQUESTS)
        self.requests += 1

    def _count_rendering(self) -> None:
        """Counts what the browser asks for, should the current task render this page."""
        sent = 0

        def count() -> None:
            nonlocal sent
            sent += 1
            # The request for the page itself has been counted, as it would over plain HTTP.
            self.requests += sent > 1
            self._heaviest = max(self._heaviest, sent)
            if self._requests_left < 0:
                self.on_limit()

        on_page_request.set(count)


def _is_full_text(url: str) -> bool:
    return url.endswith(f"/{FULL_TEXT}")
