"""The engines of ddgs, each asked by itself, with the filters that it really applies."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cachetools import TTLCache

from crawl_mcp.search.engine import Engine, ResultPage
from crawl_mcp.search.query import Kind, SearchRequest
from crawl_mcp.search.threads import DaemonThreads

if TYPE_CHECKING:
    from crawl_mcp.search.ddgs_scraper import PageRequest, ScrapedPage, Scraper

_THREADS_PER_ENGINE = 24
_COMMON = frozenset({"region", "safesearch", "timelimit"})
_TIME = frozenset({"timelimit"})


@dataclass(frozen=True, slots=True)
class Capabilities:
    name: str
    filters: frozenset[str]
    timelimits: str = "dwmy"


# In order of preference. Startpage is second because Yahoo's index is DuckDuckGo's.
_ENGINES: dict[Kind, tuple[Capabilities, ...]] = {
    "text": (
        Capabilities("duckduckgo", _COMMON),
        Capabilities("startpage", _COMMON),
        # Yahoo's longest period is a month.
        Capabilities("yahoo", _TIME, "dwm"),
        Capabilities("wikipedia", frozenset({"region"})),
    ),
    "news": (
        Capabilities("duckduckgo", _COMMON),
        # For a day ddgs asks Bing for an hour, and for a year a month.
        Capabilities("bing", _TIME | {"region"}, "wm"),
        Capabilities("yahoo", _TIME, "dwm"),
    ),
    "images": (
        Capabilities("duckduckgo", _COMMON | {"size", "color", "type_image", "layout"}),
        Capabilities("bing", _TIME),
    ),
    "videos": (Capabilities("duckduckgo", _COMMON),),
}


def ddgs_engines(kind: Kind, proxy: str | None) -> list[Engine]:
    return [DdgsEngine(capabilities, proxy) for capabilities in _ENGINES.get(kind, ())]


class DdgsEngine(Engine):
    def __init__(self, capabilities: Capabilities, proxy: str | None) -> None:
        self.name = capabilities.name
        self.last_resort = self.name == "wikipedia"
        self._capabilities = capabilities
        self._proxy = proxy
        # Each engine has its own threads, so that one that hangs cannot starve the others.
        self._threads = DaemonThreads(_THREADS_PER_ENGINE)
        # Scrapers are reused for their connections. The key is the filters, which engines keep in cookies.
        self._scrapers: TTLCache[object, Scraper] = TTLCache(maxsize=8, ttl=60)

    def supports(self, query: SearchRequest) -> bool:
        capabilities = self._capabilities
        return query.filters <= capabilities.filters and (query.timelimit or "") in capabilities.timelimits

    async def fetch(self, query: SearchRequest) -> ResultPage:
        key = (query.region, query.safesearch, query.timelimit)

        def first_page() -> tuple["Scraper", "ScrapedPage"]:
            # Importing ddgs takes 100 ms, which neither start-up nor the event loop should spend.
            from crawl_mcp.search.ddgs_scraper import PageRequest, Scraper

            scraper = known or Scraper(query.kind, self.name, self._proxy, self.timeout_s)
            return scraper, scraper.search(PageRequest(query))

        known = self._scrapers.pop(key, None)
        scraper, page = await self._threads.run(first_page)
        self._scrapers[key] = scraper
        return self._result_page(scraper, page)

    def _result_page(self, scraper: "Scraper", page: "ScrapedPage") -> ResultPage:
        # Later pages use the same scraper, because DuckDuckGo ties its token to the User-Agent.
        async def fetch_next(request: "PageRequest") -> ResultPage:
            return self._result_page(scraper, await self._threads.run(partial(scraper.search, request)))

        return ResultPage(page.hits, partial(fetch_next, page.next) if page.next else None)
