"""The connection to Redis or Valkey, watched so that nobody waits on one that is gone or hung."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import structlog
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.commands.core import AsyncScript
from redis.exceptions import AuthenticationError, ConnectionError, OutOfMemoryError, RedisError, ResponseError

from crawl_mcp.cache.interrupter import Interrupter
from crawl_mcp.errors import CrawlError, ErrorCode

log = structlog.get_logger()

_PING_EVERY_S = 0.25
# Silence is counted in ticks of the event loop, so that a stall of our own is not blamed on Redis.
_TICK_S = 0.05
_SILENT_TICKS = 10
_SOCKET_LIMIT_S = 5
_CONNECTIONS = 32
_SILENT = "it does not answer"


class RedisConnection:
    def __init__(self, url: str) -> None:
        self.url = url
        self.problem: str | None = None
        self._client = _connect(url)
        # Its own connection, so that a ping never waits in line.
        self._pinger = _connect(url)
        self._up = asyncio.Event()
        self._up.set()
        self._commands = Interrupter()
        self._watching = asyncio.create_task(self._watch())

    @property
    def database(self) -> int:
        return int(self._client.connection_pool.connection_kwargs.get("db", 0))

    def script(self, source: str) -> AsyncScript:
        return self._client.register_script(source)

    @asynccontextmanager
    async def use(self, wait_s: float = 0) -> AsyncIterator[Redis]:
        """Raises a CrawlError if Redis is away for longer than `wait_s`, or fails during the block."""
        if self.problem and wait_s:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._up.wait(), wait_s)
        if self.problem:
            raise _unavailable(self.problem)
        task = asyncio.current_task()
        cancellations = task.cancelling() if task else 0
        try:
            async with self._commands.scope():
                yield self._client
        except (RedisError, OSError) as error:
            raise _unavailable(_cause(error)) from None
        # Before Python 3.12, the client loses a cancellation that arrives just as a command has been sent.
        if task and task.cancelling() > cancellations:
            raise asyncio.CancelledError

    async def attempt(
        self, script: AsyncScript, keys: Sequence[str], args: Sequence[Any] = (), wait_s: float = 0
    ) -> Any:
        """The script's reply, or None if Redis gave none."""
        with suppress(CrawlError):
            async with self.use(wait_s):
                return await script(keys, args)
        return None

    async def aclose(self) -> None:
        self._watching.cancel()
        await asyncio.wait([self._watching])
        for client in (self._client, self._pinger):
            with suppress(RedisError, OSError):
                await client.aclose()

    async def _watch(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                ping = group.create_task(_ping(self._pinger))
                for _ in range(_SILENT_TICKS):
                    if not ping.done():
                        await asyncio.wait([ping], timeout=_TICK_S)
                if not ping.done():
                    self._note(self.problem or _SILENT)
                self._note(await ping)
                await asyncio.sleep(_PING_EVERY_S)

    def _note(self, problem: str | None) -> None:
        if problem and not self.problem:
            log.warning("redis_unavailable", cause=problem)
            self._up.clear()
            self._commands.interrupt()
        elif self.problem and not problem:
            log.info("redis_available")
            self._up.set()
        self.problem = problem


async def check_redis(url: str) -> None:
    """One ping on a connection of its own. Raises a CrawlError that names the cause."""
    async with _connect(url) as client:
        if problem := await _ping(client):
            raise _unavailable(problem)


def _connect(url: str) -> Redis:
    return Redis.from_pool(
        BlockingConnectionPool.from_url(
            url,
            max_connections=_CONNECTIONS,
            timeout=_SOCKET_LIMIT_S,
            socket_timeout=_SOCKET_LIMIT_S,
            socket_connect_timeout=_SOCKET_LIMIT_S,
            # A connection that lay in the pool while Redis restarted fails once.
            retry=Retry(NoBackoff(), 1, (ConnectionError,)),
        )
    )


async def _ping(client: Redis) -> str | None:
    try:
        await client.ping()
    except (RedisError, OSError) as error:
        return _cause(error)
    return None


def _cause(error: Exception) -> str:
    """In our own words, because the library's can quote a command's arguments."""
    if isinstance(error, AuthenticationError):
        return "it refused the user name or password"
    if isinstance(error, OutOfMemoryError) or "OOM " in str(error):
        return "it is out of memory"
    if isinstance(error, ResponseError):
        return "it refused a command"
    return "the connection failed" if isinstance(error, ConnectionError) else _SILENT


def _unavailable(cause: str) -> CrawlError:
    return CrawlError(
        ErrorCode.STORE_UNAVAILABLE,
        f"Jobs, saved sites and sign-ins are kept in Redis (CRAWL_MCP_REDIS_URL), and {cause}. "
        "Retry shortly. Ordinary reads still work.",
    )
