"""Cache entries that all replicas share."""

from contextlib import suppress

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.errors import CrawlError

_PREFIX = "crawl-mcp:cache:"
_INDEX_KEYS = ("crawl-mcp:cache-order", "crawl-mcp:cache-sizes")
# Stores an entry and evicts the oldest ones past the size limit. Redis's own eviction would delete jobs too.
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
    """While Redis is unreachable, entries are kept in this process."""

    def __init__(self, connection: RedisConnection, max_bytes: int) -> None:
        self._redis = connection
        self._max_bytes = max_bytes
        self._set = connection.script(_SET)
        self._fallback = MemoryStore(max_bytes)

    async def get(self, key: str) -> bytes | None:
        with suppress(CrawlError):
            async with self._redis.use() as redis:
                if isinstance(value := await redis.get(_PREFIX + key), bytes):
                    return value
        return await self._fallback.get(key)

    async def set(self, key: str, value: bytes, ttl_s: float) -> None:
        arguments = (value, max(1, int(ttl_s * 1000)), self._max_bytes)
        if await self._redis.attempt(self._set, (_PREFIX + key, *_INDEX_KEYS), arguments) is None:
            await self._fallback.set(key, value, ttl_s)
