"""Politeness towards each host, across all replicas. While Redis is away, each keeps the limits alone."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from yarl import URL

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.urls import site_of

_FIRST_POLL_S = 0.005
_SLOWEST_POLL_S = 0.1

# Joins the host's queue, or renews the lease on a place in it, and returns how many are ahead.
# The first `per_host` in the queue hold the slots.
_JOIN = """
local queue, leases, holder = KEYS[1], KEYS[2], ARGV[1]
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000
for _, lapsed in ipairs(redis.call('ZRANGEBYSCORE', leases, 0, now)) do
  redis.call('ZREM', queue, lapsed)
  redis.call('ZREM', leases, lapsed)
end
local last = redis.call('ZRANGE', queue, -1, -1, 'WITHSCORES')[2] or 0
redis.call('ZADD', queue, 'NX', last + 1, holder)
redis.call('ZADD', leases, now + ARGV[2], holder)
redis.call('PEXPIRE', queue, ARGV[2])
redis.call('PEXPIRE', leases, ARGV[2])
return redis.call('ZRANK', queue, holder)
"""
_LEAVE = "redis.call('ZREM', KEYS[1], ARGV[1]) return redis.call('ZREM', KEYS[2], ARGV[1])"
# Takes the host's turn, or returns the milliseconds until the next.
_PACE = """
if redis.call('SET', KEYS[1], 1, 'NX', 'PX', ARGV[1]) then return 0 end
return math.max(1, redis.call('PTTL', KEYS[1]))
"""


class SharedHostLimits(HostLimits):
    def __init__(self, per_host: int, redis: RedisConnection, lease_s: float) -> None:
        super().__init__(per_host)
        self._redis = redis
        self._lease_s = lease_s
        self._join, self._leave, self._pace = map(redis.script, (_JOIN, _LEAVE, _PACE))
        self._lease_tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def slot(self, url: URL) -> AsyncIterator[None]:
        async with super().slot(url):
            granted, finished = asyncio.Event(), asyncio.Event()
            # In its own task, so that a cancelled caller still leaves the queue and does not wait for that.
            task = asyncio.create_task(self._hold_lease(site_of(url), granted, finished))
            self._lease_tasks.add(task)
            task.add_done_callback(self._lease_tasks.discard)
            try:
                await granted.wait()
                yield
            finally:
                finished.set()

    async def pace(self, url: URL, delay_s: float) -> None:
        keys, delay_ms = [f"crawl-mcp:host-turn:{site_of(url)}"], max(1, round(delay_s * 1000))
        while wait_ms := await self._redis.attempt(self._pace, keys, [delay_ms]):  # noqa: ASYNC110
            await asyncio.sleep(wait_ms / 1000)
        await super().pace(url, delay_s)

    async def aclose(self) -> None:
        if self._lease_tasks:
            _, stuck = await asyncio.wait(self._lease_tasks, timeout=1)
            for task in stuck:
                task.cancel()

    async def _hold_lease(self, site: str, granted: asyncio.Event, finished: asyncio.Event) -> None:
        keys = (f"crawl-mcp:host-line:{site}", f"crawl-mcp:host-leases:{site}")
        holder, poll_s, may_be_queued = secrets.token_hex(8), _FIRST_POLL_S, False
        while not finished.is_set():
            may_be_queued |= not self._redis.problem
            ahead = await self._redis.attempt(self._join, keys, (holder, round(self._lease_s * 1000)))
            if ahead is None or ahead < self._per_host:
                granted.set()
            try:
                async with asyncio.timeout(self._lease_s / 4 if granted.is_set() else poll_s):
                    await finished.wait()
            except TimeoutError:
                poll_s = min(poll_s * 1.3, _SLOWEST_POLL_S)
        if may_be_queued:
            await self._redis.attempt(self._leave, keys, [holder], wait_s=self._lease_s)
