"""Keeps each job in a SQLite file of its own, which any number of processes may open.

With a file for each, deleting a job frees its space even on a full disk, and a damaged file costs one job.
"""

import asyncio
import errno
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import structlog

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.store import Commit

log = structlog.get_logger()

T = TypeVar("T")

_SUFFIX = ".sqlite"
_LOCK_WAIT_S = 20
# A file that changed this recently could change again without getting a new time.
_CLOCK_STEP_NS = 2_000_000_000
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS entries (log TEXT, number INTEGER, value BLOB, PRIMARY KEY (log, number))"
)
_SELECT = "SELECT value FROM entries WHERE log = ? AND number = ?"
_STATE = ("state", 0)
_NOT_WRITABLE = "the folder is read-only, or this user may not write to it"
_DAMAGED = "this job's file is damaged; remove it from the jobs folder"
_CAUSES = {
    sqlite3.SQLITE_FULL: "its disk is full; free some space, or delete a job with crawl_job",
    sqlite3.SQLITE_READONLY: _NOT_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: "a file there cannot be opened; the disk may be full or read-only",
    sqlite3.SQLITE_IOERR: "the disk reported an error; it may be full",
    sqlite3.SQLITE_BUSY: "another process keeps the job locked",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}


class SqliteJobStore:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir.expanduser().absolute() / "jobs"
        # States by job, with the time and size of the file, so that listing opens only the files that changed.
        self._listed: dict[str, tuple[tuple[int, int], bytes | None]] = {}

    async def load(self, job_id: str) -> bytes | None:
        return await _in_thread(lambda: self._load(job_id))

    async def load_all(self) -> dict[str, bytes]:
        return await _in_thread(self._load_all)

    async def commit(self, job_id: str, commit: Commit) -> bool:
        return await _in_thread(lambda: self._commit(job_id, commit))

    async def read(self, job_id: str, log: str, numbers: Sequence[int], max_bytes: int) -> list[bytes]:
        return await _in_thread(lambda: self._read(job_id, log, numbers, max_bytes))

    def _load(self, job_id: str) -> bytes | None:
        return next(iter(self._read(job_id, _STATE[0], _STATE[1:], 1)), None)

    def _load_all(self) -> dict[str, bytes]:
        listed, states = {}, {}
        for path in self._folder.glob(f"*{_SUFFIX}"):
            try:
                stat = path.stat()
                stamp, known = (stat.st_mtime_ns, stat.st_size), self._listed.get(path.stem)
                state = known[1] if known and known[0] == stamp else self._load_unless_damaged(path.stem)
            except FileNotFoundError:
                continue
            if time.time_ns() - stat.st_mtime_ns > _CLOCK_STEP_NS:
                listed[path.stem] = stamp, state
            if state:
                states[path.stem] = state
        self._listed = listed
        return states

    def _load_unless_damaged(self, job_id: str) -> bytes | None:
        try:
            return self._load(job_id)
        except sqlite3.DatabaseError as error:
            if _cause(error) != _DAMAGED:
                raise
            log.warning("job_file_damaged", name_starts_with=job_id[:6])
            return None

    def _read(self, job_id: str, log: str, numbers: Sequence[int], max_bytes: int) -> list[bytes]:
        found: list[bytes] = []
        with self._open(job_id) as database:
            if database and _has_table(database):
                for number in numbers:
                    if max_bytes <= 0 or not (row := database.execute(_SELECT, (log, number)).fetchone()):
                        break
                    found.append(row[0])
                    max_bytes -= len(row[0])
        return found

    def _commit(self, job_id: str, commit: Commit) -> bool:
        path = self._path(job_id)
        if commit.expected is None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
        try:
            written = self._write(job_id, commit)
        except (sqlite3.Error, OSError):
            if commit.expected is None and not path.stat().st_size:
                self._unlink(job_id)
            raise
        if written and commit.state is None:
            self._unlink(job_id)
        return written

    def _write(self, job_id: str, commit: Commit) -> bool:
        with self._open(job_id, writing=True) as database:
            if not database:
                return False
            row = _has_table(database) and database.execute(_SELECT, _STATE).fetchone()
            if (row[0] if row else None) != commit.expected:
                return False
            if commit.state is not None:
                database.execute(_SCHEMA)
                database.executemany(
                    "DELETE FROM entries WHERE log = ?", [(name,) for name in commit.dropped_logs]
                )
                rows = [(*place, value) for place, value in (*commit.entries.items(), (_STATE, commit.state))]
                database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
                database.execute("COMMIT")
            return True

    @contextmanager
    def _open(self, job_id: str, writing: bool = False) -> Iterator[sqlite3.Connection | None]:
        """In a transaction, which is rolled back unless it is committed. None if the job has no file."""
        path = self._path(job_id)
        try:
            database = sqlite3.connect(
                f"{path.as_uri()}?mode=rw", _LOCK_WAIT_S, isolation_level=None, uri=True
            )
        except sqlite3.OperationalError:
            if path.exists():
                raise
            yield None
            return
        with closing(database):
            if writing:
                # Deleted entries are overwritten, as they can hold credentials, and their space is given back.
                database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA")
                if not path.stat().st_size:
                    database.execute("PRAGMA auto_vacuum = FULL")
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield database

    def _unlink(self, job_id: str) -> None:
        for suffix in ("", "-journal"):
            with suppress(FileNotFoundError):
                os.unlink(f"{self._path(job_id)}{suffix}")  # noqa: PTH108

    def _path(self, job_id: str) -> Path:
        return self._folder / f"{job_id}{_SUFFIX}"


def _has_table(database: sqlite3.Connection) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master").fetchone())


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except (sqlite3.Error, OSError) as error:
        raise CrawlError(
            ErrorCode.STORE_UNAVAILABLE,
            f"Jobs are kept in the server's CRAWL_MCP_DATA_DIR, and {_cause(error)}. "
            "Calls without `background` or `save_as` still work.",
        ) from None


def _cause(error: sqlite3.Error | OSError) -> str:
    """In our own words, because the system's name the server's paths."""
    if isinstance(error, sqlite3.Error):
        return _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "SQLite failed")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _CAUSES[sqlite3.SQLITE_FULL]
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return _NOT_WRITABLE
    return f"it cannot be used ({error.strerror})"
