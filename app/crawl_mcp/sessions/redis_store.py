"""Sessions that all replicas share."""

from collections.abc import Sequence
from typing import Any

from redis.commands.core import AsyncScript

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.errors import CrawlError, ErrorCode

_PREFIX = "crawl-mcp:session:"
_WAIT_FOR_REDIS_S = 2
_GET = "return redis.call('GETEX', KEYS[1], 'PX', ARGV[1]) or ''"
_COMPARE_AND_SET = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[1])
return 1
"""


class RedisSessionStore:
    def __init__(self, connection: RedisConnection, idle_s: float) -> None:
        self._connection = connection
        self._idle_ms = max(1, int(idle_s * 1000))
        self._get = connection.script(_GET)
        self._compare_and_set = connection.script(_COMPARE_AND_SET)

    async def get(self, key: str) -> bytes | None:
        return await self._run(self._get, key) or None

    async def compare_and_set(self, key: str, old: bytes | None, new: bytes) -> bool:
        return bool(await self._run(self._compare_and_set, key, (old or b"", new)))

    async def _run(self, script: AsyncScript, key: str, values: Sequence[bytes] = ()) -> Any:
        reply = await self._connection.attempt(
            script, [_PREFIX + key], (self._idle_ms, *values), _WAIT_FOR_REDIS_S
        )
        if reply is None:
            raise CrawlError(
                ErrorCode.STORE_UNAVAILABLE,
                "Sessions are kept in Redis (CRAWL_MCP_REDIS_URL), which is unavailable. Retry shortly.",
            )
        return reply
