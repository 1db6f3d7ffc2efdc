"""Lists a site's pages: from sitemaps, feeds and llms.txt, or failing those from the links on its pages."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from crawl_mcp.answer.ranker import WORDS_ONLY, Ranker
from crawl_mcp.crawl.links import CrawlLink, find_links, url_words
from crawl_mcp.crawl.scope import SiteScope, page_url
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.sitemaps import Sitemaps
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import ErrorCode
from crawl_mcp.extract.sitemap import Listing
from crawl_mcp.models import ExtractOptions, Page, ReadRequest
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url, resolve_link, without_section

DISCOVERY_LIMIT_S = 15
_MAX_FEEDS = 3
_MAX_READ_PAGES = 2000
_READ_AT_ONCE = 6
# Following links ends once this many pages in a row have shown no new one, and the pages nearest the entry are read.
_FRUITLESS_PAGES = 100
# After these there is no site to ask for a sitemap.
_UNREACHABLE = (
    ErrorCode.INVALID_URL,
    ErrorCode.BLOCKED_ADDRESS,
    ErrorCode.DNS_FAILED,
    ErrorCode.CONNECT_FAILED,
    ErrorCode.TLS_FAILED,
    ErrorCode.DEADLINE,
)


@dataclass(frozen=True, slots=True)
class SiteMap:
    entry: Page
    listings: list[Listing]
    has_more: bool = False
    gaps: Sequence[str] = ()  # why pages may be missing from the list
    found_any: bool = False  # whether or not any matches the query


class _EnoughLinksError(Exception):
    """Ends the crawl that collects links."""


class _LinkSource(PageSource):
    """Starts from an entry page that has been read already."""

    def __init__(self, spec: CrawlSpec, crawler: Crawler, entry: Page) -> None:
        super().__init__(spec, crawler.sites, crawler.workers, crawler.embedder)
        self._entry = entry

    async def read_entry(self, link: CrawlLink, deadline: Deadline) -> tuple[CrawledPage, Site | None]:
        request = self.request_for(link.url, None)
        page, site = await self._sites.reuse_entry(self.spec, request, self._entry, deadline)
        return CrawledPage(page), site


class _LinkSink:
    def __init__(self, wanted: int) -> None:
        self.listings: dict[str, Listing] = {}
        self._known: set[str] = set()
        self._wanted = wanted
        self._fruitless = 0

    @property
    def has_enough(self) -> bool:
        return len(self._known) > self._wanted

    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        for link in page.page.links if page else ():
            if not link.feed and not self.listings.get(link.url, Listing("")).title:
                self.listings[link.url] = Listing(link.url, link.text)
        self._fruitless = 0 if outcome.found else self._fruitless + 1
        self._known.update(link.key for link in outcome.found)
        if self.has_enough or (self._fruitless > _FRUITLESS_PAGES and outcome.link.depth > 1):
            raise _EnoughLinksError


@dataclass(frozen=True)
class SiteMapper:
    crawler: Crawler
    sitemaps: Sitemaps
    ranker: Ranker

    async def map(self, request: ReadRequest, query: str | None, limit: int, deadline: Deadline) -> SiteMap:
        request = replace(request, extract=ExtractOptions(list_links=True))
        entry = await self.crawler.reader.read(request, deadline)
        if entry.error and entry.error.code in _UNREACHABLE:
            return SiteMap(entry, [])
        landing = parse_url(entry.final_url or entry.url)
        scope, soon = SiteScope.around(landing), Deadline(min(DISCOVERY_LIMIT_S, deadline.remaining_s * 0.8))
        findings, listed = await asyncio.gather(
            self.sitemaps.read(landing, soon), self._listed(entry, request, soon)
        )

        listings = [Listing(str(landing), entry.document.title)] if entry.document else []
        listings += [Listing(link.url, link.text) for link in entry.links if not link.feed]
        listings += listed + findings.pages
        gaps = [f"The page itself could not be read: {entry.error}"] if entry.error else []
        gaps += findings.gaps
        wanted = 10**6 if query else limit
        on_entry = len(find_links(scope, entry.links[: 2 * limit])) if len(entry.links) > wanted else 0
        # A sitemap of the whole host may leave out the part that was asked about.
        if (
            entry.links
            and on_entry <= wanted
            and not any(url_words(page.url).startswith(scope.folder) for page in findings.pages)
        ):
            include = (scope.folder,) if findings.pages and scope.folder else ()
            linked, gap = await self._follow_links(entry, request, include, wanted, soon)
            listings, gaps = listings + linked, gaps + gap

        workers = self.crawler.workers
        listings = await workers.run(_merged, scope, listings)
        candidates = listings
        if query:
            texts = [f"{listing.title} {url_words(listing.url)}" for listing in listings]
            candidates = [listings[match.position] for match in await self.ranker.rank_texts(query, texts)]
            if self.ranker.embedder.problem:
                gaps.append(WORDS_ONLY)
        best = await workers.run(_first_pages, scope, candidates, limit + 1, bool(query))
        return SiteMap(entry, best[:limit], len(best) > limit, gaps, found_any=bool(listings))

    async def _listed(self, entry: Page, request: ReadRequest, deadline: Deadline) -> list[Listing]:
        """The links in the site's llms.txt and feeds."""
        urls = [resolve_link(entry.final_url or entry.url, path) or "" for path in ("llms.txt", "/llms.txt")]
        urls = [*dict.fromkeys(urls), *[link.url for link in entry.links if link.feed][:_MAX_FEEDS]]
        reads = (
            self.crawler.reader.read(replace(request, url=url, may_render=False), deadline) for url in urls
        )
        documents = [page.document for page in await asyncio.gather(*reads)]
        # A site that answers every path with its home page has no llms.txt.
        return [
            Listing(link.url, link.text)
            for each in documents
            if each and not each.signals
            for link in each.links
        ]

    async def _follow_links(
        self, entry: Page, request: ReadRequest, include: tuple[str, ...], wanted: int, deadline: Deadline
    ) -> tuple[list[Listing], list[str]]:
        """The links on the site's pages, and a sentence if some pages were left unread."""
        reading = replace(request, may_render=entry.method != "fast_extract")
        state = CrawlState(
            CrawlSpec(
                "site", (request.url,), reading, _MAX_READ_PAGES, concurrent=_READ_AT_ONCE, include=include
            )
        )
        sink = _LinkSink(wanted)
        with suppress(_EnoughLinksError):
            await self.crawler.engine(
                state, _LinkSource(state.spec, self.crawler, entry), sink, deadline
            ).run()
        summary = state.summary()
        if sink.has_enough or (deadline.remaining_s and not summary.unread):
            return list(sink.listings.values()), []
        gap = (
            f"No sitemap lists these pages, so they come from the links on {summary.recorded:,} of them, and "
            "others may exist. crawl_site with background=true reads them all."
        )
        return list(sink.listings.values()), [gap]


def _merged(scope: SiteScope, listings: list[Listing]) -> list[Listing]:
    """Each of the site's addresses once, with its title and date, those in the entry page's folder first."""
    titles = {listing.url: listing.title for listing in reversed(listings) if listing.title}
    dates = {listing.url: listing.lastmod for listing in listings if listing.lastmod}
    host = scope.site.partition(":")[0]
    addresses = dict.fromkeys(
        listing.url for listing in listings if host in listing.url.lower() or not listing.url.isascii()
    )
    return [
        Listing(address, titles.get(address, ""), dates.get(without_section(address), ""))
        for address in sorted(addresses, key=lambda url: not url_words(url).startswith(scope.folder))
    ]


def _first_pages(
    scope: SiteScope, listings: list[Listing], limit: int, keep_fragments: bool
) -> list[Listing]:
    """Each page once. Only URLs that make the cut are parsed in full."""
    titles = {listing.url: listing.title for listing in listings}
    best: dict[str, Listing] = {}
    for listing in listings:
        # A matching section is worth its fragment: crawl_single returns that section.
        address = listing.url if keep_fragments else without_section(listing.url)
        if (url := page_url(address)) and scope.contains(url) and (key := page_key(url)) not in best:
            best[key] = Listing(str(url), titles.get(address) or listing.title, listing.lastmod)
            if len(best) == limit:
                break
    return list(best.values())
