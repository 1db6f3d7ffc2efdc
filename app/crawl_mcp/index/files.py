"""The SQLite file of one snapshot's index, which any number of processes may share."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import Stemmer
import structlog

from crawl_mcp import __version__
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.state import JobState

log = structlog.get_logger()

T = TypeVar("T")

# Raise it when the tables, the terms or the passages change. Indexes of another format are built again.
_FORMAT = 3
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, commits INTEGER);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER UNIQUE, written INTEGER,
    url TEXT, path TEXT, path_qs TEXT, chars INTEGER
);
CREATE TABLE IF NOT EXISTS skipped (page INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS languages (code TEXT PRIMARY KEY);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(terms, content='', tokenize='ascii');
CREATE TABLE IF NOT EXISTS to_embed (page INTEGER PRIMARY KEY, passages INTEGER, summary TEXT);
CREATE TABLE IF NOT EXISTS vectors (page INTEGER PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS signs (id INTEGER PRIMARY KEY, pages BLOB, bits BLOB);
CREATE TABLE IF NOT EXISTS earlier_vectors (url TEXT PRIMARY KEY, record BLOB);
COMMIT;
"""
_LOCK_WAIT_S = 20
# A server of another release or model may be using a file that was written to this recently.
_IN_USE_S = 3600
_UNWRITABLE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR)


class IndexLostError(Exception):
    """The index was missing or damaged, or its disk failed. It starts again empty."""


class IndexFile:
    def __init__(self, folder: Path, job: JobState, model: str) -> None:
        made_by = f"{_FORMAT} {__version__} {Stemmer.version()} {model}"
        self._job_id, self._snapshot_id = job.id, job.snapshot.id
        self._path = (
            folder / f"{job.id}-{job.snapshot.id}-{hashlib.sha256(made_by.encode()).hexdigest()[:8]}.sqlite"
        )
        self._memory: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._is_prepared = False
        self.is_deleted = False

    def run(self, work: Callable[[sqlite3.Connection], T], writing: bool = False) -> T:
        """Calls `work` in one transaction. It blocks, so call it in a thread."""
        try:
            with self._lock:
                if self.is_deleted:
                    raise IndexLostError
                if self._memory:
                    return _in_transaction(self._memory, work, writing)
                if not self._is_prepared:
                    self._prepare()
            with closing(_connect(self._path)) as database:
                return _in_transaction(database, work, writing)
        except (sqlite3.Error, OSError) as error:
            self._recover(error)
            raise IndexLostError from error

    def _prepare(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with closing(_connect(self._path)) as database:
            database.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
            for other in self._path.parent.glob(f"{self._job_id}-*.sqlite"):
                with suppress(sqlite3.Error, OSError):
                    if self._snapshot_id not in other.name:
                        _copy_vectors(other, database)
                    elif other != self._path and time.time() - other.stat().st_mtime > _IN_USE_S:
                        _unlink(other)
        self._is_prepared = True

    def _recover(self, error: sqlite3.Error | OSError) -> None:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise CrawlError(
                ErrorCode.BUSY, "Another process keeps this job's index locked. Try again."
            ) from None
        with self._lock:
            was_removed = self._is_prepared and code == sqlite3.SQLITE_CANTOPEN
            self._is_prepared = False
            if was_removed or self._memory:
                return
            if isinstance(error, OSError) or code in _UNWRITABLE or not _unlink(self._path):
                log.warning("index_kept_in_memory", cause="the index folder cannot be written to")
                self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
                self._memory.executescript(_SCHEMA)
            else:
                log.warning("index_rebuilt", cause=str(error))


def _copy_vectors(earlier: Path, database: sqlite3.Connection) -> None:
    """Takes over the vectors of the snapshot that a refresh replaced, most of whose text is usually unchanged."""
    try:
        database.execute("ATTACH ? AS earlier", (f"{earlier.as_uri()}?mode=rw",))
        try:
            database.execute("REPLACE INTO earlier_vectors SELECT * FROM earlier.earlier_vectors")
            database.execute(
                "REPLACE INTO earlier_vectors SELECT url, record FROM earlier.pages JOIN earlier.vectors ON page = id"
            )
        finally:
            database.execute("DETACH earlier")
    finally:
        _unlink(earlier)


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", _LOCK_WAIT_S, isolation_level=None, uri=True)


def _in_transaction(
    database: sqlite3.Connection, work: Callable[[sqlite3.Connection], T], writing: bool
) -> T:
    with database:
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        return work(database)


def _unlink(path: Path) -> bool:
    try:
        for suffix in ("", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
    except OSError:
        return False
    return True
