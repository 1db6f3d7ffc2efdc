"""Ask every live search engine for something that it must have. Needs the internet: `make engines`.

Engines change their pages without notice, which the tests' mocks cannot show. The server's own settings
apply, such as CRAWL_MCP_PROXY and CRAWL_MCP_SEARXNG_URL.
"""

import asyncio
import sys
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.logs import configure_logging
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.search.regions import parse_region
from crawl_mcp.search.service import Probe, Search
from crawl_mcp.settings import Settings

QUERIES = (
    SearchRequest("text", "lighthouse"),
    SearchRequest("news", "weather", timelimit="w"),
    SearchRequest("images", "lighthouse"),
    SearchRequest("videos", "lighthouse"),
    SearchRequest("books", "lighthouse"),
    SearchRequest("text", "Leuchtturm", region=parse_region("de-de"), safesearch="on", timelimit="y"),
    SearchRequest("images", "lighthouse", image_filters=(("layout", "Tall"),)),
)


def fault(query: SearchRequest, probe: Probe) -> str | None:
    if probe.error:
        return probe.error.message
    if not any(hit["title"] for hit in probe.hits):
        return "no hits with titles: its pages may have changed"
    if query.kind == "news" and not any(is_recent(hit["date"]) for hit in probe.hits):
        return f"no date from the past week: the first is {probe.hits[0]['date']!r}"
    if "layout" in query.filters:
        tall = sum((hit["height"] or 0) > (hit["width"] or 0) for hit in probe.hits)
        if tall < 0.8 * len(probe.hits):
            return f"only {tall} of {len(probe.hits)} images are tall"
    return None


def is_recent(date: str) -> bool:
    try:
        return datetime.now(UTC) - datetime.fromisoformat(date).astimezone(UTC) < timedelta(days=8)
    except ValueError:
        return False


async def main() -> int:
    configure_logging("warning")
    faults = 0
    async with aclosing(Search(Settings(), MemoryStore(0))) as search:
        for query in QUERIES:
            print(query.kind, *sorted(query.filters))
            for probe in await search.probe(query):
                problem = fault(query, probe)
                faults += problem is not None
                verdict = f"FAILED, {problem}" if problem else f"{len(probe.hits)} hits"
                print(f"  {probe.engine:12} {probe.seconds:4.1f} s  {verdict}")
            await asyncio.sleep(2)  # A burst is what gets an address blocked.
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
