"""Searching, with or without MCP: `await services.search.find(SearchRequest("text", "..."), deadline)`."""

import asyncio
import os
import time
from dataclasses import dataclass, replace
from typing import get_args

import aiohttp

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.ddgs_engines import ddgs_engines
from crawl_mcp.search.engine import Engine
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
        self._engines = {kind: self._build_engines(kind, settings) for kind in get_args(Kind)}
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
            outcome = await attempt(engine, query, 1)
            seconds = time.monotonic() - started
            if isinstance(outcome, CrawlError):
                return Probe(engine.name, seconds, [], outcome)
            return Probe(
                engine.name, seconds, list(rank(query.kind, engine.name, outcome.hits).values()), None
            )

        return await asyncio.gather(*map(ask, self._supporting(query)))

    async def aclose(self) -> None:
        for request in self._requests:
            request.cancel()
        await asyncio.gather(*self._requests, return_exceptions=True)
        await self._session.close()

    def _supporting(self, query: SearchRequest) -> list[Engine]:
        return [engine for engine in self._engines[query.kind] if engine.supports(query)]

    async def _race(self, query: SearchRequest, deadline: Deadline) -> SearchResults:
        engines = self._health.in_order(self._supporting(query))
        if not engines:
            filters = f" with {', '.join(sorted(query.filters))}" if self._engines[query.kind] else ""
            raise SearchFailedError(
                ErrorCode.NO_ENGINE,
                f"No back end in CRAWL_MCP_SEARCH_BACKENDS can search {query.kind}{filters}. "
                f"Add {'openlibrary' if query.kind == 'books' else 'ddgs'} to it.",
            )
        results = await Race(query, engines, self._ask, min(SEARCH_LIMIT_S, deadline.remaining_s)).run()
        if not results.warning:
            await self._entries.put(query, results)
        return results

    def _ask(self, engine: Engine, query: SearchRequest, page: int) -> Reply:
        # A request outlives its search, because its outcome updates the engine's health.
        request = asyncio.create_task(self._health.ask(engine, query, page))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        return request

    def _build_engines(self, kind: Kind, settings: Settings) -> list[Engine]:
        # The variable that is only about search wins over the general one.
        proxy = os.environ.get("DDGS_PROXY") or (
            settings.proxy.get_secret_value() if settings.proxy else None
        )
        url = settings.searxng_url
        backends: dict[str, list[Engine]] = {
            "searxng": [Searxng(url.get_secret_value(), self._session)] if url else [],
            "ddgs": ddgs_engines(kind, proxy),
            "openlibrary": [OpenLibrary(proxy)] if kind == "books" else [],
        }
        return [
            engine
            for name in dict.fromkeys(settings.search_backends or backends)
            for engine in backends[name]
        ]
