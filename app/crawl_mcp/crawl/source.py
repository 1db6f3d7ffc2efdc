"""Gets what the engine needs to know about one link: its page, the page's signature, and the links on it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from yarl import URL

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.crawl.credentials import credentials_of
from crawl_mcp.crawl.link_scores import LinkScorer, best_labels
from crawl_mcp.crawl.links import CrawlLink, find_links
from crawl_mcp.crawl.signature import Signature, signature_of
from crawl_mcp.crawl.site_reader import SiteReader
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Link, Page, ReadRequest
from crawl_mcp.net.client import split_credentials
from crawl_mcp.urls import is_same_origin, parse_url
from crawl_mcp.workers.pool import WorkerPool

# A larger page takes long enough to inspect that it would hold up other callers.
_INLINE_LINKS = 150
_INLINE_CHARS = 100_000
# On the scale of links' scores, from 0 to 1.
_INHERITED = 0.2
_NEAR_SCORE = 0.15
_DEPTH_COST = 0.01
# Of a large sitemap, a crawl queues only the best links: this many more than it could read.
_SPARE_LISTED = 2000


@dataclass(frozen=True, slots=True)
class CrawledPage:
    page: Page
    extra: dict[str, Any] = field(default_factory=dict)  # more keys for its page object, such as the LLM's


class PageSource:
    """Jobs extend this, to read with other replicas and to compare with a saved copy."""

    def __init__(self, spec: CrawlSpec, sites: SiteReader, workers: WorkerPool, embedder: Embedder) -> None:
        self.spec = spec
        self._sites = sites
        self._workers = workers
        self._scorer = LinkScorer(spec.query, embedder, workers) if spec.query else None
        self._listing_links = replace(spec.request.extract, list_links=True)
        self._is_signed_in = spec.kind == "site" and not credentials_of(spec).is_anonymous

    async def read(self, link: CrawlLink, site: Site | None, deadline: Deadline) -> CrawledPage:
        return CrawledPage(
            await self._sites.read(self.request_for(link.url, site), site.scope if site else None, deadline)
        )

    async def read_entry(self, link: CrawlLink, deadline: Deadline) -> tuple[CrawledPage, Site | None]:
        page, site = await self._sites.read_entry(self.spec, self.request_for(link.url, None), deadline)
        return CrawledPage(page), site

    async def probe(self, url: str, site: Site | None, deadline: Deadline) -> Page:
        """Asks the host for a page again, to see whether it answers."""
        request = replace(self.request_for(url, site), max_age_s=0, prefer_fast=True, may_render=False)
        return await self._sites.read(request, site.scope if site else None, deadline)

    def request_for(self, url: str, site: Site | None) -> ReadRequest:
        request = self.spec.request
        if self.spec.kind == "batch":
            return replace(request, url=url)
        if not site:
            return replace(request, url=url, extract=self._listing_links)
        home, headers = self._home
        if headers and not is_same_origin(home, parse_url(url)):
            headers = ()
        return replace(
            request, url=url, extract=self._listing_links, prefer_fast=site.prefer_fast, headers=headers
        )

    @cached_property
    def _home(self) -> tuple[URL, tuple[tuple[str, str], ...]]:
        """The entry page's URL, and the headers that only its origin gets."""
        home, credentials = split_credentials(parse_url(self.spec.urls[0]))
        return home, credentials + self.spec.request.headers

    async def inspect(
        self, link: CrawlLink, page: Page, site: Site | None
    ) -> tuple[Signature | None, list[CrawlLink]]:
        """The page's signature, and its links to pages of the site."""
        chars = len(page.document.markdown) if page.document else 0
        arguments = (page, site, self.spec.query, self._is_signed_in)
        if len(page.links) <= _INLINE_LINKS and chars <= _INLINE_CHARS:
            signature, links = inspect_page(*arguments)
        else:
            signature, links = await self._workers.run(inspect_page, *arguments)
        return signature, await self._below(link, links)

    async def published_links(self, entry: CrawlLink, site: Site, deadline: Deadline) -> list[CrawlLink]:
        """For a crawl that looks for something: pages of the sitemap that links might take too long to reach."""
        if not (self.spec.query or site.scope.include):
            return []
        links = await self.links_below(entry, site, await self._sites.sitemap_links(site, deadline))
        return heapq.nlargest(_SPARE_LISTED + 2 * self.spec.pages, links, key=lambda link: link.score)

    async def links_below(self, entry: CrawlLink, site: Site, listed: Sequence[Link]) -> list[CrawlLink]:
        """Those of the listed pages that the crawl may read, as if the entry page linked to them."""
        if not listed:
            return []
        links = await self._workers.run(
            labelled_links, listed, None, site, self.spec.query, self._is_signed_in
        )
        return await self._below(entry, [link for link in links if not link.skip])

    async def mark_forbidden(self, site: Site, links: Sequence[CrawlLink], deadline: Deadline) -> None:
        await self._sites.mark_forbidden(site, links, deadline)

    async def score(self, links: Sequence[CrawlLink], inherited: float = 0) -> None:
        if self._scorer:
            await self._scorer.score(links)
            for link in links:
                link.score += inherited + _NEAR_SCORE * link.near - _DEPTH_COST * link.depth

    async def _below(self, parent: CrawlLink, links: list[CrawlLink]) -> list[CrawlLink]:
        for link in links:
            link.depth = parent.depth + 1
        await self.score(links, _INHERITED * parent.score)
        return links


def inspect_page(
    page: Page, site: Site | None, query: str | None, signed_in: bool
) -> tuple[Signature, list[CrawlLink]]:
    next_page_url = page.document.next_page_url if page.document else None
    links = labelled_links(page.links, next_page_url, site, query, signed_in) if site else []
    return signature_of(page), links


def labelled_links(
    links: Sequence[Link], next_page_url: str | None, site: Site, query: str | None, signed_in: bool
) -> list[CrawlLink]:
    found = find_links(site.scope, links, next_page_url, signed_in)
    labels = best_labels(site.scope, links, query) if query else {}
    for link in found:
        link.label = labels.get(link.key, "")
    return found
