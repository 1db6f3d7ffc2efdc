"""Ask every live search engine and site reader for something that it must have. Needs the internet: `make engines`.

They change their replies without notice, which the tests' mocks cannot show. The server's own settings
apply, such as CRAWL_MCP_PROXY and CRAWL_MCP_SEARXNG_URL.
"""

import asyncio
import sys
from datetime import UTC, datetime, timedelta

from crawl_mcp.deadline import Deadline
from crawl_mcp.logs import configure_logging
from crawl_mcp.models import Page, ReadRequest
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.search.regions import parse_region
from crawl_mcp.search.service import Probe
from crawl_mcp.services import Services, open_services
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
# Each address, and text that its result must hold.
READS = {
    "https://github.com/octocat/Hello-World/blob/master/README": "Hello World!",
    "https://github.com/psf/requests": "src/requests/api.py",
    "https://github.com/psf/requests/tree/main/docs": "docs/index.rst",
    "https://github.com/octocat/Hello-World/pull/1": " commented, ",
    "https://stackoverflow.com/q/11227809": "## Accepted answer",
    "https://www.youtube.com/watch?v=dQw4w9WgXcQ": "## Transcript",
}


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


def reader_fault(page: Page, expected: str) -> str | None:
    if page.method != "site_api" or not page.document:
        return "read as an ordinary page: the log line above has the cause"
    if expected not in page.document.markdown:
        return page.document.incomplete or f"the result lacks {expected!r}"
    return None


async def check_search(services: Services) -> int:
    faults = 0
    for query in QUERIES:
        print(query.kind, *sorted(query.filters))
        for probe in await services.search.probe(query):
            problem = fault(query, probe)
            faults += problem is not None
            verdict = f"FAILED, {problem}" if problem else f"{len(probe.hits)} hits"
            print(f"  {probe.engine:12} {probe.seconds:4.1f} s  {verdict}")
        await asyncio.sleep(2)  # A burst is what gets an address blocked.
    return faults


async def check_readers(services: Services) -> int:
    faults = 0
    for url, expected in READS.items():
        page = await services.reader.read(ReadRequest(url, may_render=False), Deadline(60))
        problem = reader_fault(page, expected)
        faults += problem is not None
        print(url, f"FAILED, {problem}" if problem else "ok")
    return faults


async def main() -> int:
    configure_logging("info")
    async with open_services(Settings()) as services:
        return 1 if await check_search(services) + await check_readers(services) else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
