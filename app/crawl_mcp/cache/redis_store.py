"""Cache entries that all replicas share."""

from contextlib import suppress

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.errors import CrawlError

_PREFIX = "crawl-mcp:cache:"
_BOOKS = ("crawl-mcp:cache-order", "crawl-mcp:cache-sizes")
# The cache keeps to its size by itself, oldest entry first. Redis's own eviction would take jobs as well.
_SET = """
local key, order, sizes = KEYS[1], KEYS[2], KEYS[3]
local function forget(name)
  local size = redis.call('HGET', sizes, name)
  if size then redis.call('HINCRBY', sizes, 'total', -size) end
  redis.call('HDEL', sizes, name)
  redis.call('ZREM', order, name)
  redis.call('DEL', name)
end
local size, limit, now = #ARGV[1] + 400, tonumber(ARGV[3]), redis.call('TIME')
redis.call('SET', key, ARGV[1], 'PX', ARGV[2])
local total = redis.call('HINCRBY', sizes, 'total', size - (redis.call('HGET', sizes, key) or 0))
redis.call('HSET', sizes, key, size)
redis.call('ZADD', order, now[1] + now[2] / 1e6, key)
if size > limit then forget(key) end
while tonumber(redis.call('HGET', sizes, 'total') or 0) > limit do
  local oldest = redis.call('ZRANGE', order, 0, 0)[1]
  if oldest then forget(oldest) else redis.call('DEL', sizes) end
end
return total
"""


class RedisStore:
    """While Redis is away, entries are kept in this process."""

    def __init__(self, link: RedisConnection, max_bytes: int) -> None:
        self._link = link
        self._max_bytes = max_bytes
        self._set = link.script(_SET)
        self._stand_in = MemoryStore(max_bytes)

    async def get(self, key: str) -> bytes | None:
        with suppress(CrawlError):
            async with self._link.use() as redis:
                if isinstance(value := await redis.get(_PREFIX + key), bytes):
                    return value
        return await self._stand_in.get(key)

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        arguments = (value, max(1, int(ttl_s * 1000)), self._max_bytes)
        if await self._link.attempt(self._set, (_PREFIX + key, *_BOOKS), arguments) is None:
            await self._stand_in.set(key, value, ttl_s)
