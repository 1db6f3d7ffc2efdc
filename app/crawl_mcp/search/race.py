"""Runs one search as hedged requests to several engines, and merges their answers."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.engine import Engine, FetchPage, ResultPage, timed_out
from crawl_mcp.search.hits import Ranking, merge, rank
from crawl_mcp.search.query import SearchFailedError, SearchRequest, SearchResults

# After this long with no reply, the next engine is asked as well.
HEDGE_S = 0.7
# Once there is an answer to give, a request has this long, or twice what the slowest reply took.
GRACE_S = 1.2
_MAX_PAGES = 15

# When every engine fails, the search's error code is the first of these that one of them gave.
_CODES_BY_PRIORITY = (
    ErrorCode.SEARCH_BLOCKED,
    ErrorCode.TIMEOUT,
    ErrorCode.CONNECT_FAILED,
    ErrorCode.HTTP_ERROR,
    ErrorCode.BROKEN_RESPONSE,
    ErrorCode.INVALID_ARGUMENT,
    ErrorCode.NO_ENGINE,
)
# These say that an engine cannot take the query, so asking again would not find more.
_UNSUPPORTED = (ErrorCode.INVALID_ARGUMENT, ErrorCode.NO_ENGINE)

Reply = asyncio.Task[ResultPage | CrawlError]
Ask = Callable[[Engine, FetchPage], Reply]


@dataclass(frozen=True, slots=True)
class _Request:
    engine: Engine
    page: int
    sent_at: float


class Race:
    def __init__(self, query: SearchRequest, engines: list[Engine], ask: Ask, limit_s: float) -> None:
        self._query = query
        self._engines = engines
        self._ask = ask
        self._ends_at = time.monotonic() + limit_s
        self._unasked = deque(sorted(engines, key=lambda engine: engine.last_resort))
        self._pending: dict[Reply, _Request] = {}
        self._rankings: dict[Engine, Ranking] = {}
        self._failures: dict[Engine, CrawlError] = {}
        self._wait_s = GRACE_S

    async def run(self) -> SearchResults:
        while self._found() < self._query.max_results and time.monotonic() < self._ends_at:
            if self._next_engine_at() <= time.monotonic():
                engine = self._unasked.popleft()
                self._send(engine, partial(engine.fetch, self._query), 1)
            wake_at = min(self._next_engine_at(), self._give_up_at())
            if not self._pending or self._give_up_at() <= time.monotonic():
                break
            done, _ = await asyncio.wait(
                self._pending, timeout=wake_at - time.monotonic(), return_when=asyncio.FIRST_COMPLETED
            )
            for reply in done:
                self._receive(self._pending.pop(reply), reply.result())
        self._failures |= {request.engine: timed_out() for request in self._pending.values()}
        return self._results()

    def _found(self) -> int:
        return len(set().union(*self._broad_answers()))

    def _broad_answers(self) -> list[Ranking]:
        return [ranking for engine, ranking in self._rankings.items() if not engine.last_resort]

    def _next_engine_at(self) -> float:
        if not self._unasked or (self._unasked[0].last_resort and self._rankings):
            return float("inf")
        return max((request.sent_at + HEDGE_S for request in self._pending.values()), default=0)

    def _give_up_at(self) -> float:
        # One empty answer may only mean that the engine's markup changed, so two engines must agree.
        answers = self._broad_answers()
        if not (any(answers) or len(answers) > 1):
            return self._ends_at
        newest = max((request.sent_at for request in self._pending.values()), default=0)
        return min(self._ends_at, newest + self._wait_s)

    def _send(self, engine: Engine, fetch: FetchPage, page: int) -> None:
        self._pending[self._ask(engine, fetch)] = _Request(engine, page, time.monotonic())

    def _receive(self, request: _Request, outcome: ResultPage | CrawlError) -> None:
        engine = request.engine
        if isinstance(outcome, CrawlError):
            self._failures[engine] = outcome
            return
        if outcome.warning:
            self._failures[engine] = CrawlError(ErrorCode.HTTP_ERROR, outcome.warning)
        self._wait_s = max(self._wait_s, 2 * (time.monotonic() - request.sent_at))
        ranking = self._rankings.setdefault(engine, {})
        page = rank(self._query.kind, engine.name, outcome.hits)
        # Past their last page, some engines repeat it.
        fresh = {key: hit for key, hit in page.items() if key not in ranking}
        ranking |= fresh
        wants_more = request.page < _MAX_PAGES and self._found() < self._query.max_results
        if fresh and wants_more and outcome.next_page:
            self._send(engine, outcome.next_page, request.page + 1)

    def _results(self) -> SearchResults:
        answered = [engine for engine in self._engines if engine in self._rankings]
        broad = [engine for engine in answered if not engine.last_resort]
        hits = merge(self._rankings[engine] for engine in broad or answered)[: self._query.max_results]
        failures = {
            engine.name: self._failures[engine] for engine in self._engines if engine in self._failures
        }
        if not (broad or hits):
            codes = {error.code for error in failures.values()}
            code = next((code for code in _CODES_BY_PRIORITY if code in codes), ErrorCode.BROKEN_RESPONSE)
            raise SearchFailedError(code, f"The search failed: {_listed(failures)}.")
        faults = {name: error for name, error in failures.items() if error.code not in _UNSUPPORTED}
        short = faults and (len(hits) < self._query.max_results or not broad)
        return SearchResults(
            hits,
            [engine.name for engine in broad or answered],
            f"There may be more to find: {_listed(faults)}." if short else None,
        )


def _listed(failures: dict[str, CrawlError]) -> str:
    return "; ".join(f"{name} {error.message}" for name, error in failures.items())
