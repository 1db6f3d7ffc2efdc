"""What recent requests have shown about each engine."""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass

import structlog

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.engine import Batch, BlockedError, Engine, timed_out, unreadable
from crawl_mcp.search.query import SearchRequest

log = structlog.get_logger()

FIRST_REST_S = 15
LONGEST_REST_S = 600
_DOUBT_S = 60


@dataclass
class _Record:
    rest_s: float = 0
    resting_until: float = 0
    doubted_until: float = 0


class Health:
    """An engine that blocks is rested, for twice as long each time. One that times out is asked last."""

    def __init__(self) -> None:
        self._records: defaultdict[Engine, _Record] = defaultdict(_Record)

    def in_order(self, engines: list[Engine]) -> list[Engine]:
        now = time.monotonic()
        return sorted(engines, key=lambda engine: self._records[engine].doubted_until > now)

    async def ask(self, engine: Engine, query: SearchRequest, page: int) -> Batch | CrawlError:
        record = self._records[engine]
        if (left_s := record.resting_until - time.monotonic()) > 0:
            message = f"blocked an earlier request and is left alone for another {math.ceil(left_s)} s"
            return CrawlError(ErrorCode.SEARCH_BLOCKED, message)
        outcome = await attempt(engine, query, page)
        now = time.monotonic()
        if record.resting_until > now:
            # Requests that were sent together are refused together, which counts once.
            return outcome
        if isinstance(outcome, Batch):
            record.rest_s = record.doubted_until = 0
        elif isinstance(outcome, BlockedError):
            record.rest_s = min(max(2 * record.rest_s, FIRST_REST_S, outcome.wait_s or 0), LONGEST_REST_S)
            record.resting_until = now + record.rest_s
        elif outcome.code is ErrorCode.TIMEOUT:
            record.doubted_until = now + _DOUBT_S
        return outcome


async def attempt(engine: Engine, query: SearchRequest, page: int) -> Batch | CrawlError:
    """One request within the engine's time limit. However it fails, the other engines go on."""
    try:
        async with asyncio.timeout(engine.timeout_s):
            return await engine.fetch(query, page)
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
