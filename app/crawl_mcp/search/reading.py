"""Search, then read the top hits."""

from dataclasses import dataclass

from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Page, ReadRequest
from crawl_mcp.search.hits import LINK_FIELD
from crawl_mcp.search.query import SearchRequest, SearchResults
from crawl_mcp.search.service import Search

# One slow site should not hold up an answer that the others have already given.
READ_LIMIT_S = 15


@dataclass(frozen=True, slots=True)
class ReadResults:
    found: SearchResults
    pages: list[Page]  # of the first hits, in their order


async def search_and_read(
    search: Search, crawler: Crawler, query: SearchRequest, count: int, deadline: Deadline
) -> ReadResults:
    """Raises `SearchFailedError` if no engine answers. A page that fails carries its own error."""
    found = await search.find(query, deadline)
    urls = [hit[LINK_FIELD[query.kind]] for hit in found.hits[:count]]
    spec = CrawlSpec.batch(urls, ReadRequest("", follow_up=True), concurrent=len(urls))
    return ReadResults(
        found, [each.page for each in await crawler.read_batch(spec, deadline.within(READ_LIMIT_S))]
    )
