"""What each site's robots.txt asks of crawlers."""

import asyncio

from cachetools import TTLCache
from protego import Protego
from yarl import URL

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.client import HttpClient
from crawl_mcp.net.identity import ROBOTS_AGENT

# RFC 9309 lets a crawler ignore whatever follows the first 500 KiB.
_PARSED_BYTES = 512_000
KEEP_S = 60
_KEEP_BYTES = 10_000_000
_FETCH_LIMIT_S = 30
_UNREADABLE = (
    ErrorCode.TOO_MANY_REDIRECTS,
    ErrorCode.TOO_LARGE,
    ErrorCode.INVALID_URL,
    ErrorCode.BROKEN_RESPONSE,
)


class RobotsRules:
    def __init__(self, text: str = "") -> None:
        self.size = len(text) + 1000
        self._parsed = Protego.parse(text)
        self.delay_s = self._parsed.crawl_delay(ROBOTS_AGENT) or 0.0
        self.sitemaps = list(self._parsed.sitemaps)

    def check(self, url: URL) -> None:
        if not self._parsed.can_fetch(str(url), ROBOTS_AGENT):
            raise CrawlError(
                ErrorCode.ROBOTS_DISALLOWED,
                "The site's robots.txt forbids crawling this page. crawl_single reads one page on request.",
            )


class Robots:
    def __init__(self, http: HttpClient) -> None:
        self._http = http
        self._rules: TTLCache[URL, RobotsRules] = TTLCache(
            _KEEP_BYTES, KEEP_S, getsizeof=lambda rules: rules.size
        )
        self._single_flight: SingleFlight[RobotsRules] = SingleFlight()

    async def rules_for(self, url: URL, deadline: Deadline) -> RobotsRules:
        origin = url.origin()
        if rules := self._rules.get(origin):
            return rules
        async with deadline.enforce():
            rules = self._rules[origin] = await self._single_flight.run(origin, lambda: self._fetch(origin))
        return rules

    async def _fetch(self, origin: URL) -> RobotsRules:
        try:
            response = await self._http.get(origin.with_path("/robots.txt"), Deadline(_FETCH_LIMIT_S))
        except CrawlError as error:
            # What cannot be reached may yet forbid us. What is there but unreadable forbids nothing.
            if error.code in _UNREADABLE:
                return RobotsRules()
            raise
        if response.status >= 500:
            raise CrawlError(
                ErrorCode.HTTP_ERROR,
                f"The site's robots.txt answered HTTP {response.status}, which forbids crawling until it is back. "
                "crawl_single reads one page on request.",
            )
        text = response.body[:_PARSED_BYTES].decode("utf-8-sig", "replace") if response.status == 200 else ""
        return await asyncio.to_thread(RobotsRules, text)
