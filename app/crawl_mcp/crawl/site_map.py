"""Lists a site's pages without reading them: from links, sitemaps, feeds and llms.txt."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.terms import QueryTerms, length_of, words_in
from crawl_mcp.crawl.leads import url_words
from crawl_mcp.crawl.page import PageReader
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.crawl.sitemaps import Sitemaps
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import ErrorCode
from crawl_mcp.extract.sitemap import Listing
from crawl_mcp.models import ExtractOptions, Page, ReadRequest
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url, resolve_link, without_section
from crawl_mcp.workers.pool import WorkerPool

DISCOVERY_LIMIT_S = 15
_MAX_FEEDS = 3
_LISTING_LINKS = ExtractOptions(list_links=True)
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
    notes: Sequence[str] = ()


async def map_site(
    reader: PageReader,
    sitemaps: Sitemaps,
    workers: WorkerPool,
    url: str,
    query: str | None,
    limit: int,
    deadline: Deadline,
) -> SiteMap:
    entry = await reader.read(ReadRequest(url, _LISTING_LINKS), deadline)
    if entry.error and entry.error.code in _UNREACHABLE:
        return SiteMap(entry, [])
    landing = parse_url(entry.final_url or entry.url)
    links = entry.links
    soon = Deadline(min(DISCOVERY_LIMIT_S, deadline.remaining_s * 0.8))
    indexes = [resolve_link(str(landing), path) or "" for path in ("llms.txt", "/llms.txt")]
    indexes = [*dict.fromkeys(indexes), *[link.url for link in links if link.feed][:_MAX_FEEDS]]
    findings, others = await asyncio.gather(
        sitemaps.read(landing, soon),
        asyncio.gather(
            *(reader.read(ReadRequest(index, _LISTING_LINKS, may_render=False), soon) for index in indexes)
        ),
    )

    listings = [Listing(str(landing), entry.document.title)] if entry.document else []
    listings += [Listing(link.url, link.text) for link in links if not link.feed]
    # A site that answers every path with its home page has no llms.txt.
    documents = [page.document for page in others if page.document and not page.document.signals]
    listings += [Listing(link.url, link.text) for document in documents for link in document.links]
    listings += findings.pages
    best, matched = await workers.run(best_listings, SiteScope.around(landing), listings, query, limit + 1)

    notes = [*dict.fromkeys(findings.gaps)][:3]
    if entry.error:
        notes.insert(0, f"The page itself could not be read: {entry.error}")
    if query and not matched:
        notes.append("No URL or title matches the query, so these are the site's main pages.")
    return SiteMap(entry, best[:limit], len(best) > limit, notes)


def best_listings(
    scope: SiteScope, listings: list[Listing], query: str | None, limit: int
) -> tuple[list[Listing], bool]:
    """Each page once, and whether any matched the query. Only URLs that make the cut are parsed in full."""
    titles = {listing.url: listing.title for listing in reversed(listings) if listing.title}
    dates = {listing.url: listing.lastmod for listing in listings if listing.lastmod}
    addresses = sorted(
        dict.fromkeys(listing.url for listing in listings),
        key=lambda url: not url_words(url).startswith(scope.folder),
    )
    for candidates in (_matching(addresses, titles, query) if query else [], addresses):
        best: dict[str, Listing] = {}
        for address in candidates:
            page = without_section(address)
            if (url := scope.page_at(page)) and (key := page_key(url)) not in best:
                # A matching section is worth its fragment: crawl_single starts there.
                shown = page if candidates is addresses else address
                title = titles.get(shown) or titles.get(address, "")
                best[key] = Listing(str(parse_url(shown).with_user(None)), title, dates.get(page, ""))
                if len(best) == limit:
                    break
        if best:
            return list(best.values()), candidates is not addresses
    return [], False


def _matching(addresses: list[str], titles: dict[str, str], query_text: str) -> list[str]:
    texts = [f"{titles.get(address, '')} {url_words(address)}" for address in addresses]
    query = QueryTerms(query_text, set(words_in(" ".join(texts))))
    counts = [query.count_in(text) for text in texts]
    rarities = idf(query.weights, texts_holding(counts), len(texts))
    scores = bm25(counts, list(map(length_of, texts)), rarities, 0.3)
    return [
        addresses[index]
        for index in sorted(range(len(texts)), key=lambda index: -scores[index])
        if scores[index]
    ]
