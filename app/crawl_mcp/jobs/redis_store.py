"""Keeps jobs in Redis or Valkey, for replicas."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.errors import CrawlError
from crawl_mcp.jobs.migration import migrate_all, migrate_job
from crawl_mcp.jobs.redis_keys import OUTAGE_WAIT_S, STATES, log_key
from crawl_mcp.jobs.state import SECRETS_LOG
from crawl_mcp.jobs.store import Commit

# KEYS: the states, the logs to drop, then the log of each entry. ARGV: the id, the expected and the new state,
# how many logs to drop, then each entry's number and value. Logs are dropped first, because a full Redis
# refuses a script whose first write adds anything, and cancelling or deleting a job must still work.
_COMMIT = """
local id, expected, state, dropped = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], id) or '') ~= expected then return 0 end
for at = 1, dropped do redis.call('UNLINK', KEYS[1 + at]) end
if state == '' then redis.call('HDEL', KEYS[1], id) else redis.call('HSET', KEYS[1], id, state) end
for at = 1, #KEYS - dropped - 1 do
  redis.call('HSET', KEYS[1 + dropped + at], ARGV[3 + 2 * at], ARGV[4 + 2 * at])
end
return 1
"""
# The entries are joined, beside where each ends, because a client parses one long reply much faster than many.
_READ = """
local found, ends, bytes = {}, {}, 0
for at = 2, #ARGV do
  local entry = redis.call('HGET', KEYS[1], ARGV[at])
  if not entry then break end
  bytes = bytes + #entry
  found[at - 1], ends[at - 1] = entry, bytes
  if bytes >= tonumber(ARGV[1]) then break end
end
return { table.concat(found), table.concat(ends, ' ') }
"""


class RedisJobStore:
    def __init__(self, redis: RedisConnection) -> None:
        self._redis = redis
        self._commit, self._read = map(redis.script, (_COMMIT, _READ))

    async def load(self, job_id: str) -> bytes | None:
        async with self._redis.use(OUTAGE_WAIT_S) as client:
            state = await client.hget(STATES, job_id)
        return state if isinstance(state, bytes) else await migrate_job(self._redis, job_id)

    async def load_all(self) -> dict[str, bytes]:
        await migrate_all(self._redis)
        async with self._redis.use(OUTAGE_WAIT_S) as client:
            states = await client.hgetall(STATES)
        return {
            job_id.decode(): state
            for job_id, state in states.items()
            if isinstance(job_id, bytes) and isinstance(state, bytes)
        }

    async def commit(self, job_id: str, commit: Commit) -> bool:
        logs = [*commit.dropped_logs, *(log for log, _ in commit.entries)]
        values = [part for (_, number), value in commit.entries.items() for part in (number, value)]
        arguments = [job_id, commit.expected or b"", commit.state or b"", len(commit.dropped_logs), *values]
        async with self._redis.use(OUTAGE_WAIT_S) as client:
            secret = SECRETS_LOG in commit.dropped_logs and await client.exists(log_key(job_id, SECRETS_LOG))
            done = await self._commit([STATES, *(log_key(job_id, log) for log in logs)], arguments)
        if done and secret:
            await self._rewrite_append_only_file()
        return bool(done)

    async def read(self, job_id: str, log: str, numbers: Sequence[int], max_bytes: int) -> list[bytes]:
        async with self._redis.use(OUTAGE_WAIT_S):
            joined, ends = await self._read([log_key(job_id, log)], [max_bytes, *numbers])
        return [joined[start:end] for start, end in pairwise([0, *map(int, ends.split())])]

    async def _rewrite_append_only_file(self) -> None:
        """Deleted credentials stay in that file until it is rewritten. Hosted services may refuse the command."""
        with suppress(CrawlError):
            async with self._redis.use() as client:
                if (await client.info("persistence")).get("aof_enabled"):
                    await client.bgrewriteaof()
