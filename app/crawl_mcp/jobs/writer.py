"""Stores a run's pages and outcomes in groups, and holds the lease that makes it the job's only writer."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import pack
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.state import JobState, Snapshot

# Each commit waits for the disk, so the pages of this much time share one.
_COMMIT_EVERY_S = 0.25
_CHECK_OWNER_EVERY_S = 1
_MAX_UNSTORED_BYTES = 8_000_000
# What a stored outcome and each link in it take, roughly.
_OUTCOME_BYTES, _LINK_BYTES = 300, 40


class LeaseLostError(Exception):
    """The job was cancelled or deleted, or another run has taken it over."""


@dataclass(frozen=True, slots=True)
class _Group:
    snapshot: Snapshot
    entries: dict[tuple[str, int], bytes]


class JobWriter:
    def __init__(self, repository: JobRepository, job: JobState, lease_s: float) -> None:
        self._repository = repository
        self._job = job
        self.crawl: CrawlState | None = None  # set once it is restored
        self._lease_s = lease_s
        self._snapshot = job.working
        self.size = job.working.size  # with what is not stored yet
        self.problem: CrawlError | None = None  # why nothing can be stored at the moment
        self._outcomes: list[Outcome] = []
        self._entries: dict[tuple[str, int], bytes] = {}
        # A commit that failed may have been stored, so it is repeated exactly.
        self._group: _Group | None = None
        self._lock = asyncio.Lock()

    def add(self, outcome: Outcome, record: bytes | None) -> None:
        self._outcomes.append(outcome)
        self.size += size_of(outcome, record)
        if record and outcome.number is not None:
            self._entries[self._snapshot.pages_log, outcome.number] = record

    def add_change(self, number: int, change: bytes) -> None:
        self._entries[self._snapshot.changes_log, number] = change
        self.size += len(change)

    async def wait_for_room(self) -> None:
        """Pauses the crawl while the store is failing or behind."""
        while self.problem or self.size - self._snapshot.size > _MAX_UNSTORED_BYTES:  # noqa: ASYNC110
            await asyncio.sleep(_COMMIT_EVERY_S / 5)

    async def wait_until_stored(self, then: Callable[[JobState], JobState] = lambda job: job) -> None:
        while not await self.store(then):  # noqa: ASYNC110
            await asyncio.sleep(_COMMIT_EVERY_S)

    async def store_added(self) -> CrawlError | None:
        """For a caller who is about to look at the job. Returns why nothing can be stored, if that is so."""
        if not self.problem and (self._outcomes or self._group):
            with suppress(LeaseLostError):
                await self.store()
        return self.problem

    async def keep_storing(self) -> None:
        """Runs until cancelled, or raises LeaseLostError."""
        renewed_at = time.monotonic()
        while True:
            await asyncio.sleep(_COMMIT_EVERY_S)
            idle_s = time.monotonic() - renewed_at
            if (
                self._outcomes
                or self._entries
                or self.problem
                or idle_s > min(self._lease_s / 3, _CHECK_OWNER_EVERY_S)
            ):
                await self.store()
                renewed_at = time.monotonic()

    async def store(self, then: Callable[[JobState], JobState] = lambda job: job) -> bool:
        """Commits all that was added, with the state that `then` makes. False if the store failed."""
        async with self._lock:
            try:
                if self._group:
                    await self._commit(self._group, lambda job: job)
                self._group = self._next_group()
                await self._commit(self._group, then)
            except CrawlError as error:
                if error.code is not ErrorCode.STORE_UNAVAILABLE:
                    raise LeaseLostError from None
                self.problem = error
                return False
            self.problem = None
            return True

    def _next_group(self) -> _Group:
        summary = self.crawl.summary() if self.crawl else self._snapshot.summary
        snapshot = replace(self._snapshot, size=self.size, summary=summary)
        entries, self._entries = self._entries, {}
        if self._outcomes:
            entries[snapshot.outcomes_log, snapshot.commits] = pack(self._outcomes)
            snapshot = replace(snapshot, commits=snapshot.commits + 1)
            self._outcomes = []
        return _Group(snapshot, entries)

    async def _commit(self, group: _Group, then: Callable[[JobState], JobState]) -> None:
        def change(job: JobState) -> JobState | None:
            if job.owner != self._job.owner:
                return None
            renewed = replace(
                job, lease_until=time.time() + self._lease_s, crashes=0 if group.entries else job.crashes
            )
            return then(renewed.with_working(group.snapshot))

        if not await self._repository.update(self._job.id, change, group.entries):
            raise LeaseLostError
        self._snapshot, self._group = group.snapshot, None


def size_of(outcome: Outcome, record: bytes | None) -> int:
    return len(record or b"") + _OUTCOME_BYTES + _LINK_BYTES * len(outcome.found)
