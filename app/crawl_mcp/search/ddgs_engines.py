"""The engines of ddgs, each asked by itself, with the filters that it really applies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import TTLCache

from crawl_mcp.search.engine import Batch, Engine
from crawl_mcp.search.query import Kind, SearchRequest
from crawl_mcp.search.threads import Threads

if TYPE_CHECKING:
    from crawl_mcp.search.ddgs_scraper import Scraper

_THREADS_PER_ENGINE = 24
# Every engine fills a page with more than this, so one with fewer saves asking for the next.
_FULL_PAGE_HITS = 5
_COMMON = frozenset({"region", "safesearch", "timelimit"})
_TIME = frozenset({"timelimit"})


@dataclass(frozen=True, slots=True)
class Abilities:
    name: str
    filters: frozenset[str]
    timelimits: str = "dwmy"


# In order of preference. Startpage is second because Yahoo's index is DuckDuckGo's.
_ENGINES: dict[Kind, tuple[Abilities, ...]] = {
    "text": (
        Abilities("duckduckgo", _COMMON),
        Abilities("startpage", _COMMON),
        # Yahoo's longest period is a month.
        Abilities("yahoo", _TIME, "dwm"),
        Abilities("wikipedia", frozenset({"region"})),
    ),
    "news": (
        Abilities("duckduckgo", _COMMON),
        # For a day ddgs asks Bing for an hour, and for a year a month.
        Abilities("bing", _TIME | {"region"}, "wm"),
        Abilities("yahoo", _TIME, "dwm"),
    ),
    "images": (
        Abilities("duckduckgo", _COMMON | {"size", "color", "type_image", "layout"}),
        Abilities("bing", _TIME),
    ),
    "videos": (Abilities("duckduckgo", _COMMON),),
}


def ddgs_engines(kind: Kind, proxy: str | None) -> list[Engine]:
    return [DdgsEngine(abilities, proxy) for abilities in _ENGINES.get(kind, ())]


class DdgsEngine(Engine):
    def __init__(self, abilities: Abilities, proxy: str | None) -> None:
        self.name = abilities.name
        self.last_resort = self.name == "wikipedia"
        self._abilities = abilities
        self._proxy = proxy
        # Its own, so that an engine that hangs takes no threads from the others.
        self._threads = Threads(_THREADS_PER_ENGINE)
        # Kept for their open connections, and by filter, as engines remember filters in cookies.
        self._idle: TTLCache[object, Scraper] = TTLCache(maxsize=8, ttl=60)

    def honours(self, query: SearchRequest) -> bool:
        abilities = self._abilities
        return query.filters <= abilities.filters and (query.timelimit or "") in abilities.timelimits

    async def fetch(self, query: SearchRequest, page: int) -> Batch:
        key = (query.region, query.safesearch, query.timelimit)
        idle = self._idle.pop(key, None)

        def scrape() -> tuple["Scraper", Batch]:
            # Importing ddgs takes 100 ms, which neither start-up nor the event loop should spend.
            from crawl_mcp.search.ddgs_scraper import Scraper

            scraper = idle or Scraper(query.kind, self.name, self._proxy, self.timeout_s)
            hits = scraper.search(query, page)
            return scraper, Batch(hits, last=len(hits) < _FULL_PAGE_HITS)

        self._idle[key], batch = await self._threads.run(scrape)
        return batch
