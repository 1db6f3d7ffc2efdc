"""Where sessions are kept. A store sees only encrypted bytes under hashed ids."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Protocol, TypeVar

from crawl_mcp.errors import CrawlError, ErrorCode

_SCHEMA = "CREATE TABLE IF NOT EXISTS sessions (key TEXT PRIMARY KEY, expires_at REAL, value BLOB)"
# Renewing writes to the disk, so it waits until this share of the idle time has passed.
_RENEW_AFTER = 0.001

T = TypeVar("T")


class SessionStore(Protocol):
    """Both methods restart the entry's idle time, and raise a CrawlError if the store cannot be used."""

    async def get(self, key: str) -> bytes | None: ...

    async def compare_and_set(self, key: str, old: bytes | None, new: bytes) -> bool:
        """Write `new` only if the entry still holds `old`. None stands for no entry."""
        ...


class SqliteSessionStore:
    """Outlasts a restart, and is shared by the servers and commands that use one data folder."""

    def __init__(self, folder: Path, idle_s: float) -> None:
        self._folder = folder
        self._idle_s = idle_s

    async def get(self, key: str) -> bytes | None:
        def read(database: sqlite3.Connection) -> bytes | None:
            now = time.time()
            query = "SELECT value, expires_at FROM sessions WHERE key = ? AND expires_at > ?"
            value, expires_at = database.execute(query, (key, now)).fetchone() or (None, 0)
            if value and abs(now + self._idle_s - expires_at) > self._idle_s * _RENEW_AFTER:
                database.execute(
                    "UPDATE sessions SET expires_at = ? WHERE key = ?", (now + self._idle_s, key)
                )
            return value

        return await asyncio.to_thread(self._run, read)

    async def compare_and_set(self, key: str, old: bytes | None, new: bytes) -> bool:
        def write(database: sqlite3.Connection) -> bool:
            now = time.time()
            database.execute("DELETE FROM sessions WHERE expires_at <= ?", (now,))
            statement = (
                "UPDATE sessions SET value = :new, expires_at = :expires_at WHERE key = :key AND value = :old"
                if old
                else "INSERT OR IGNORE INTO sessions VALUES (:key, :expires_at, :new)"
            )
            values = {"key": key, "old": old, "new": new, "expires_at": now + self._idle_s}
            return database.execute(statement, values).rowcount == 1

        return await asyncio.to_thread(self._run, write)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            folder = self._folder.expanduser()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(folder / "sessions.db")) as database, database:
                database.execute(_SCHEMA)
                return work(database)
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise CrawlError(
                ErrorCode.STORE_UNAVAILABLE,
                f"Sessions are kept in CRAWL_MCP_DATA_DIR, which cannot be used ({cause}). "
                "The server's operator can free space there or choose another folder.",
            ) from None
