"""When a code or refresh token was used, or a grant was ended. This is all that OAuth stores."""

import asyncio
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.services import Services

if TYPE_CHECKING:
    from crawl_mcp.cache.redis_connection import RedisConnection

_REDIS_PREFIX = "crawl-mcp:oauth:"


class EventLog(Protocol):
    """Both methods raise a CrawlError when the store is unavailable."""

    async def time_of(self, event: str) -> float | None: ...

    async def record(self, event: str, keep_s: int) -> bool:
        """Notes the time of an event, and returns False if it had been recorded already. Atomic."""


def event_log(services: Services) -> EventLog:
    if services.redis:
        return RedisEventLog(services.redis)
    return SqliteEventLog(services.settings.data_dir.expanduser() / "oauth.db")


class RedisEventLog:
    def __init__(self, connection: "RedisConnection") -> None:
        self._connection = connection

    async def time_of(self, event: str) -> float | None:
        async with self._connection.use() as redis:
            recorded = await redis.get(_REDIS_PREFIX + event)
        return float(recorded) if recorded else None

    async def record(self, event: str, keep_s: int) -> bool:
        async with self._connection.use() as redis:
            return bool(await redis.set(_REDIS_PREFIX + event, time.time(), ex=keep_s, nx=True))


class SqliteEventLog:
    """Opens the file for each statement, as a client needs it about once an hour."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def time_of(self, event: str) -> float | None:
        return await asyncio.to_thread(self._execute, "SELECT at FROM events WHERE name = ?", event)

    async def record(self, event: str, keep_s: int) -> bool:
        now = time.time()
        insert = "INSERT OR IGNORE INTO events VALUES (?, ?, ?) RETURNING at"
        return await asyncio.to_thread(self._execute, insert, event, now, now + keep_s) is not None

    def _execute(self, statement: str, *values: str | float) -> float | None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS events (name TEXT PRIMARY KEY, at, expires_at)")
                database.execute("DELETE FROM events WHERE expires_at < ?", [time.time()])
                rows = database.execute(statement, values).fetchall()
        except (OSError, sqlite3.Error) as error:
            raise CrawlError(
                ErrorCode.STORE_UNAVAILABLE, f"{self._path} cannot be written: {error}"
            ) from None
        return float(rows[0][0]) if rows else None
