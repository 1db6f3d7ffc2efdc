"""Searching, with or without MCP: `await services.search.find(SearchRequest("text", "..."), deadline)`."""

import asyncio
import os
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import aiohttp

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.advice import SearchSetup, advice_for
from crawl_mcp.search.ddgs_engines import ddgs_engines
from crawl_mcp.search.engine import Engine, FetchPage
from crawl_mcp.search.health import EngineHealth, attempt
from crawl_mcp.search.hits import rank
from crawl_mcp.search.openlibrary import OpenLibrary
from crawl_mcp.search.query import Hit, Kind, SearchFailedError, SearchRequest, SearchResults
from crawl_mcp.search.race import Race, Reply
from crawl_mcp.search.searxng import Searxng
from crawl_mcp.settings import Settings

SEARCH_LIMIT_S = 20
_KEEP_S = 300


@dataclass(frozen=True, slots=True)
class Probe:
    engine: str
    seconds: float
    hits: list[Hit]
    error: CrawlError | None


class Search:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._session = aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar())
        # The variable that is only about search wins over the general one.
        proxies = {
            "DDGS_PROXY": os.environ.get("DDGS_PROXY"),
            "CRAWL_MCP_PROXY": settings.proxy.get_secret_value() if settings.proxy else None,
        }
        variable, proxy = next((entry for entry in proxies.items() if entry[1]), (None, None))
        self._setup = SearchSetup(bool(settings.searxng_url), variable)
        self._engines = {kind: self._build_engines(kind, settings, proxy) for kind in get_args(Kind)}
        self._entries = TypedCache(store, "search", 1, SearchResults, _KEEP_S)
        self._single_flight: SingleFlight[SearchResults] = SingleFlight()
        self._health = EngineHealth()
        self._requests: set[Reply] = set()

    async def find(self, query: SearchRequest, deadline: Deadline) -> SearchResults:
        """No hits is an answer. Raises `SearchFailedError` when no engine gave one."""
        if stored := await self._entries.get(query):
            return replace(stored, cached=True)
        return await self._single_flight.run(query, lambda: self._race(query, deadline))

    async def probe(self, query: SearchRequest) -> list[Probe]:
        """Asks every engine that supports the query, ignoring the cache and cooldowns."""

        async def ask(engine: Engine) -> Probe:
            started = time.monotonic()
            outcome = await attempt(engine, partial(engine.fetch, query))
            seconds = time.monotonic() - started
            if isinstance(outcome, CrawlError):
                return Probe(engine.name, seconds, [], outcome)
            return Probe(
                engine.name, seconds, list(rank(query.kind, engine.name, outcome.hits).values()), None
            )

        return await asyncio.gather(*map(ask, self._supporting(query)))

    def advice(self, code: ErrorCode, query: SearchRequest) -> str:
        """What to try when `query` fails with `code`."""
        return advice_for(code, query, [engine.name for engine in self._supporting(query)], self._setup)

    async def aclose(self) -> None:
        for request in self._requests:
            request.cancel()
        await asyncio.gather(*self._requests, return_exceptions=True)
        await self._session.close()

    def _supporting(self, query: SearchRequest) -> list[Engine]:
        return [engine for engine in self._engines[query.kind] if engine.supports(query)]

    async def _race(self, query: SearchRequest, deadline: Deadline) -> SearchResults:
        engines = self._health.in_order(self._supporting(query))
        try:
            if not engines:
                filters = f" with {', '.join(sorted(query.filters))}" if self._engines[query.kind] else ""
                raise SearchFailedError(ErrorCode.NO_ENGINE, f"No back end can search {query.kind}{filters}.")
            results = await Race(query, engines, self._ask, min(SEARCH_LIMIT_S, deadline.remaining_s)).run()
        except SearchFailedError as error:
            raise SearchFailedError(error.code, f"{error} {self.advice(error.code, query)}") from None
        if not results.warning:
            await self._entries.put(query, results)
        return results

    def _ask(self, engine: Engine, fetch: FetchPage) -> Reply:
        # A request outlives its search, because its outcome updates the engine's health.
        request = asyncio.create_task(self._health.ask(engine, fetch))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        return request

    def _build_engines(self, kind: Kind, settings: Settings, proxy: str | None) -> list[Engine]:
        url = settings.searxng_url
        # The default order. SearXNG gets its books from Open Library too, but with fewer details.
        backends: dict[str, list[Engine]] = {
            "openlibrary": [OpenLibrary(proxy, settings.user_agent)] if kind == "books" else [],
            "searxng": [Searxng(url.get_secret_value(), self._session)] if url else [],
            "ddgs": ddgs_engines(kind, proxy),
        }
        return [
            engine
            for name in dict.fromkeys(settings.search_backends or backends)
            for engine in backends[name]
        ]
