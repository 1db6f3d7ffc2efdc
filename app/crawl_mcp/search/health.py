"""What recent requests have shown about each engine."""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass

import structlog

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.engine import BlockedError, Engine, FetchPage, ResultPage, timed_out, unreadable

log = structlog.get_logger()

FIRST_COOLDOWN_S = 15
MAX_COOLDOWN_S = 600
_DEMOTED_S = 60


@dataclass
class _State:
    cooldown_s: float = 0
    blocked_until: float = 0
    demoted_until: float = 0


class EngineHealth:
    """An engine that blocks us gets a cooldown, which doubles each time. One that times out is asked last."""

    def __init__(self) -> None:
        self._states: defaultdict[Engine, _State] = defaultdict(_State)

    def in_order(self, engines: list[Engine]) -> list[Engine]:
        now = time.monotonic()
        return sorted(engines, key=lambda engine: self._states[engine].demoted_until > now)

    async def ask(self, engine: Engine, fetch: FetchPage) -> ResultPage | CrawlError:
        state = self._states[engine]
        if (left_s := state.blocked_until - time.monotonic()) > 0:
            message = f"blocked an earlier request and is left alone for another {math.ceil(left_s)} s"
            return CrawlError(ErrorCode.SEARCH_BLOCKED, message)
        outcome = await attempt(engine, fetch)
        now = time.monotonic()
        if state.blocked_until > now:
            # Concurrent requests are all refused at once, and must not each double the cooldown.
            return outcome
        if isinstance(outcome, ResultPage):
            state.cooldown_s = state.demoted_until = 0
        elif isinstance(outcome, BlockedError):
            state.cooldown_s = min(
                max(2 * state.cooldown_s, FIRST_COOLDOWN_S, outcome.wait_s or 0), MAX_COOLDOWN_S
            )
            state.blocked_until = now + state.cooldown_s
        elif outcome.code is ErrorCode.TIMEOUT:
            state.demoted_until = now + _DEMOTED_S
        return outcome


async def attempt(engine: Engine, fetch: FetchPage) -> ResultPage | CrawlError:
    """One request within the engine's time limit. Failures are returned, so that the other engines go on."""
    try:
        async with asyncio.timeout(engine.timeout_s):
            return await fetch()
    except TimeoutError:
        failure, cause = timed_out(), None
    except CrawlError as error:
        failure, cause = error, error.__cause__
    except Exception as error:
        failure, cause = unreadable(), error
    # Only the type of the cause: its message may quote the query.
    log.info(
        "engine_failed", engine=engine.name, code=failure.code.value, cause=cause and type(cause).__name__
    )
    return failure
