"""Finds a site's sitemaps and reads them, indexes included."""

import asyncio
from dataclasses import dataclass, field

from yarl import URL

from crawl_mcp.crawl.robots import Robots
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.sitemap import MAX_SITEMAP_BYTES, Listing, Sitemap, parse_sitemap
from crawl_mcp.net.client import Gate, HttpClient
from crawl_mcp.urls import as_asked, parse_url, resolve_link
from crawl_mcp.workers.pool import WorkerPool

MAX_FILES = 50
MAX_URLS = 200_000
_FILES_AT_ONCE = 4
_FAILURES_NAMED = 3


@dataclass
class SitemapFindings:
    pages: list[Listing] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # why the list may be incomplete


class _NoSitemapError(CrawlError):
    """The URL answered, but with no sitemap. That is a fault only if the site said that one is there."""

    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.HTTP_ERROR, message)


class Sitemaps:
    def __init__(self, http: HttpClient, workers: WorkerPool, robots: Robots) -> None:
        self._http = http
        self._workers = workers
        self._robots = robots

    async def read(self, entry: URL, deadline: Deadline, gate: Gate | None = None) -> SitemapFindings:
        """Reads as much as there is time for. Never raises."""
        findings = SitemapFindings()
        declared = await self._declared(entry, deadline)
        # Documentation under a path often has a sitemap of its own there.
        guesses = ["sitemap.xml", *(() if declared else ("/sitemap.xml", "/sitemap_index.xml"))]
        waiting = [*filter(None, (resolve_link(str(entry), guess) for guess in guesses)), *declared]
        listed = set(declared)
        seen: set[str] = set()
        failures: dict[str, CrawlError] = {}
        while waiting := [address for address in dict.fromkeys(waiting) if address not in seen]:
            if len(seen) >= MAX_FILES or len(findings.pages) >= MAX_URLS or not deadline.remaining_s:
                break
            batch = waiting[:_FILES_AT_ONCE]
            seen.update(batch)
            outcomes = await asyncio.gather(*(self._read_one(address, deadline, gate) for address in batch))
            for address, outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, CrawlError):
                    failures[address] = outcome
                    continue
                if outcome.truncated:
                    failures[address] = CrawlError(ErrorCode.INCOMPLETE_BODY, "It breaks off before its end.")
                findings.pages += outcome.pages
                waiting += outcome.sitemaps
                listed.update(outcome.sitemaps)

        if waiting or len(findings.pages) > MAX_URLS:
            findings.gaps.append(
                f"Not all sitemaps were read: the limits are {MAX_FILES} files, {MAX_URLS:,} URLs "
                f"and {deadline.seconds:.0f} s."
            )
        findings.gaps += _describe(failures, listed)
        del findings.pages[MAX_URLS:]
        return findings

    async def _declared(self, entry: URL, deadline: Deadline) -> list[str]:
        try:
            rules = await self._robots.rules_for(entry, deadline)
        except CrawlError:
            return []
        robots_url = str(entry.with_path("/robots.txt"))
        return [resolve_link(robots_url, address) or address for address in rules.sitemaps]

    async def _read_one(self, address: str, deadline: Deadline, gate: Gate | None) -> Sitemap | CrawlError:
        try:
            url = parse_url(address).with_user(None)
            async with deadline.enforce(), self._http.visit(url, deadline, gate=gate) as visit:
                response = await visit.get(url, MAX_SITEMAP_BYTES)
                answered = f"It answered HTTP {response.status}."
                if response.status >= 500 or response.status == 429:
                    return CrawlError(ErrorCode.HTTP_ERROR, answered)
                if response.status >= 300:
                    return _NoSitemapError(answered)
                sitemap = await self._workers.run(parse_sitemap, response.body, response.url)
        except CrawlError as error:
            return error
        return sitemap or _NoSitemapError("It holds no sitemap.")


def _describe(failures: dict[str, CrawlError], listed: set[str]) -> list[str]:
    """One note on the failures that may hide pages, or none."""
    causes = [
        f"{as_asked(address)[:200]}: {error}"
        for address, error in failures.items()
        if error.code is not ErrorCode.ROBOTS_DISALLOWED
        and (address in listed or not isinstance(error, _NoSitemapError))
    ]
    if not causes:
        return []
    count = "A sitemap" if len(causes) == 1 else f"{len(causes)} sitemaps"
    return [f"{count} could not be read, so pages may be missing. {' '.join(causes[:_FAILURES_NAMED])}"]
