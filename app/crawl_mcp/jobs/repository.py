"""Typed access to the jobs in a store."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from pydantic_core import from_json, to_json

from crawl_mcp.crawl.credentials import credentials_of, with_credentials
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import Outcome
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import JobSpec, pack, parse, unpack, unpack_page
from crawl_mcp.jobs.state import SECRETS_LOG, SPEC_LOG, VERSION, JobState, Snapshot
from crawl_mcp.jobs.store import Commit, Entries, JobStore
from crawl_mcp.models import Identity

JOB_ID = re.compile(r"[0-9a-f]{32}")
# Redis serves nobody else during a read, so long ranges go in parts.
_ENTRIES_AT_ONCE = 1000
_BYTES_AT_ONCE = 1_000_000


class JobRepository:
    def __init__(self, store: JobStore, keep_s: int) -> None:
        self._store = store
        self.keep_s = keep_s

    async def create(self, state: JobState, spec: JobSpec) -> None:
        entries = await asyncio.to_thread(spec_entries, spec)
        await self._store.commit(state.id, Commit(None, to_json(state), entries))

    async def get(self, job_id: str) -> JobState:
        state = (await self._load(job_id))[1]
        if state.has_expired:
            raise self.unknown_job()
        return state

    async def all(self) -> list[JobState]:
        """Expired ones too, but none that a later release stored."""
        states = (_parse_state(stored) for stored in (await self._store.load_all()).values())
        return [state for state in states if state]

    async def update(
        self, job_id: str, change: Callable[[JobState], JobState | None], entries: Entries | None = None
    ) -> JobState | None:
        """Stores `change(state)` and the entries together, and drops the logs that the new state lacks.

        `change` is called again if another process wrote first. If it returns None, nothing is written.
        """
        while True:
            stored, old = await self._load(job_id)
            if not (new := change(old)):
                return None
            commit = Commit(stored, to_json(new), entries or {}, sorted(old.logs - new.logs))
            if await self._store.commit(job_id, commit):
                return new

    async def delete(self, job_id: str, only_if: Callable[[JobState], bool] = lambda _: True) -> None:
        while True:
            stored, state = await self._load(job_id)
            if not only_if(state) or await self._store.commit(
                job_id, Commit(stored, None, {}, sorted(state.logs))
            ):
                return

    async def spec(self, job_id: str) -> JobSpec | None:
        """With its credentials while the job runs. A job that ended under version 1 has none."""
        for log in (SECRETS_LOG, SPEC_LOG):
            if found := await self._store.read(job_id, log, [0], 1):
                return await asyncio.to_thread(unpack, JobSpec, found[0])
        return None

    async def pages(
        self, job_id: str, snapshot: Snapshot, numbers: Sequence[int], for_refresh: bool = False
    ) -> AsyncIterator[CrawledPage]:
        async for entry in self.entries(job_id, snapshot.pages_log, numbers):
            yield unpack_page(entry, for_refresh)

    async def outcomes(self, job_id: str, snapshot: Snapshot, start: int = 0) -> AsyncIterator[list[Outcome]]:
        """Those of each commit in turn."""
        async for entry in self.entries(job_id, snapshot.outcomes_log, range(start, snapshot.commits)):
            yield unpack(list[Outcome], entry)
            # Parsing a long log would otherwise keep the event loop from other calls.
            await asyncio.sleep(0)

    async def add_vectors(self, job_id: str, snapshot: Snapshot, vectors: Mapping[int, bytes]) -> None:
        """Stores them by page number, unless a refresh has replaced the snapshot. Any process may."""

        def count(job: JobState) -> JobState | None:
            size = job.vector_bytes + sum(map(len, vectors.values()))
            return replace(job, vector_bytes=size) if job.snapshot.id == snapshot.id else None

        await self.update(
            job_id, count, {(snapshot.vectors_log, number): each for number, each in vectors.items()}
        )

    async def vectors(self, job_id: str, snapshot: Snapshot, numbers: Sequence[int]) -> list[bytes]:
        """Those of the first of these pages, up to one that has none."""
        return await self._store.read(
            job_id, snapshot.vectors_log, numbers[:_ENTRIES_AT_ONCE], _BYTES_AT_ONCE
        )

    async def entries(self, job_id: str, log: str, numbers: Sequence[int]) -> AsyncIterator[bytes]:
        while numbers:
            part = await self.some_entries(job_id, log, numbers)
            for entry in part:
                yield entry
            numbers = numbers[len(part) :]

    async def some_entries(self, job_id: str, log: str, numbers: Sequence[int]) -> list[bytes]:
        """The first of these entries, and as many more as one read of the store gives."""
        if found := await self._store.read(job_id, log, numbers[:_ENTRIES_AT_ONCE], _BYTES_AT_ONCE):
            return found
        raise CrawlError(
            ErrorCode.UNKNOWN_JOB, "The job was deleted or refreshed during this call. Try again."
        )

    def unknown_job(self) -> CrawlError:
        return CrawlError(
            ErrorCode.UNKNOWN_JOB,
            f"There is no job with this id or name. One without `save_as` is kept for {self.keep_s / 3600:.3g} h "
            "after it ends. crawl_job with no job_id lists the saved sites.",
        )

    async def _load(self, job_id: str) -> tuple[bytes, JobState]:
        if not JOB_ID.fullmatch(job_id) or not (stored := await self._store.load(job_id)):
            raise self.unknown_job()
        if not (state := _parse_state(stored)):
            raise CrawlError(
                ErrorCode.UNKNOWN_JOB,
                "This job was stored by a later release of the server. Upgrade this one to open it.",
            )
        return stored, state


def spec_entries(spec: JobSpec) -> Entries:
    if credentials_of(spec.crawl).is_anonymous:
        return {(SPEC_LOG, 0): pack(spec)}
    public = replace(spec, crawl=with_credentials(spec.crawl, Identity()))
    return {(SPEC_LOG, 0): pack(public), (SECRETS_LOG, 0): pack(spec)}


# Every listing parses all the states, and few of them change.
@lru_cache(maxsize=1200)
def _parse_state(stored: bytes) -> JobState | None:
    return parse(JobState, stored) if from_json(stored)["version"] == VERSION else None
