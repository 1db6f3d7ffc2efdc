"""What each site's robots.txt asks of crawlers."""

import asyncio
import re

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
_TOKEN = r"[\w.-]+"
_AGENT_LINE = re.compile(rf"\s*user[- ]?agent[\s:]++(?:({_TOKEN})|(\*(?![\w.-]))|[^\s#])", re.IGNORECASE)
# The only group names that Protego is shown, besides `*`.
_OUR_GROUP, _OTHER_GROUP = "ours", "other"


def product_token(user_agent: str | None) -> str:
    """The name that robots.txt knows us by: `ExampleBot` in `Mozilla/5.0 (compatible; ExampleBot/1.0)`."""
    text = (user_agent or "").strip()
    named = re.search(rf"compatible;\s*({_TOKEN})", text) or re.match(rf"(?!Mozilla/)({_TOKEN})", text)
    return named[1] if named else ROBOTS_AGENT


def _with_exact_groups(text: str, token: str) -> str:
    """RFC 9309 matches whole tokens, but Protego lets a group for `crawl` apply to `crawl-mcp`."""

    def rename(line: str) -> str:
        agent = _AGENT_LINE.match(line)
        if not agent:
            return line
        is_ours = (agent[1] or "").lower() == token.lower()
        return f"User-agent: {_OUR_GROUP if is_ours else agent[2] or _OTHER_GROUP}"

    return "\n".join(map(rename, text.splitlines()))


class RobotsRules:
    def __init__(self, text: str = "", token: str = ROBOTS_AGENT) -> None:
        self.size = len(text) + 1000
        self._parsed = Protego.parse(_with_exact_groups(text, token))
        self.delay_s = self._parsed.crawl_delay(_OUR_GROUP) or 0.0
        self.sitemaps = list(self._parsed.sitemaps)

    def check(self, url: URL) -> None:
        if not self._parsed.can_fetch(str(url), _OUR_GROUP):
            raise CrawlError(
                ErrorCode.ROBOTS_DISALLOWED,
                "The site's robots.txt forbids crawling this page. crawl_single reads one page on request.",
            )


class Robots:
    def __init__(self, http: HttpClient, user_agent: str | None = None) -> None:
        self._http = http
        self._token = product_token(user_agent)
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
            # RFC 9309: an unreadable robots.txt allows everything, and an unreachable one nothing.
            if error.code in _UNREADABLE:
                return RobotsRules()
            raise
        if response.status >= 500:
            raise CrawlError(
                ErrorCode.HTTP_ERROR,
                f"The site's robots.txt answered HTTP {response.status}, which forbids crawling until it is back. "
                "crawl_single reads one page on request.",
            )
        text = response.body[:_PARSED_BYTES].decode("utf-8-sig", "replace") if response.status < 300 else ""
        return await asyncio.to_thread(RobotsRules, text, self._token)
