"""One run of a job: rebuilds the crawl from its stored outcomes, goes on with it, and ends the job."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import structlog

from crawl_mcp.crawl.outages import JOB_RETRIES
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import ErrorCode
from crawl_mcp.jobs.changes import record_changes
from crawl_mcp.jobs.records import JobSpec, pack_page
from crawl_mcp.jobs.refresh import queue_saved_pages
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.source import JobSource, SavedCopy
from crawl_mcp.jobs.state import MAX_RUN_S, JobState, Snapshot
from crawl_mcp.jobs.writer import JobWriter, LeaseLostError, size_of

if TYPE_CHECKING:
    from crawl_mcp.jobs.peers import Peers

log = structlog.get_logger()

_INLINE_CHARS = 100_000
_RELEASE_WITHIN_S = 1


class _JobStoppedError(Exception):
    """Its message says why, for the job's note."""


@dataclass(frozen=True, slots=True)
class RunContext:
    repository: JobRepository
    crawler: Crawler
    peers: "Peers | None"
    share: Callable[[], float]  # how many pages the job may read at once
    total_size: Callable[[], int]  # of all jobs


class JobRun:
    """The sink of the job's engine."""

    def __init__(self, job: JobState, context: RunContext) -> None:
        self.job = job
        self._context = context
        self._settings = context.crawler.settings
        self.writer = JobWriter(context.repository, job, self._settings.lease_s)
        self._saved: SavedCopy | None = None

    async def run(self) -> None:
        """Returns when the job has ended or is no longer this run's. If cancelled, leaves it to the next run."""
        try:
            await self._crawl_and_store()
        except asyncio.CancelledError:
            with suppress(TimeoutError, LeaseLostError):
                async with asyncio.timeout(_RELEASE_WITHIN_S):
                    await self.writer.store(lambda job: replace(job, owner="", lease_until=0))
            raise

    async def _crawl_and_store(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                storing = group.create_task(self.writer.keep_storing())
                ending = await self._crawl()
                storing.cancel()
            await self.writer.wait_until_stored(ending)
        except* LeaseLostError:
            log.debug("job_left", cause="cancelled, deleted or taken over")

    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        await self.writer.wait_for_room()
        record = None
        if page:
            self._stop_unless_usable(outcome, page)
            depth = {"depth": outcome.link.depth} if self.job.kind == "site" else {}
            arguments = (CrawledPage(page.page, {**page.extra, **depth}), bool(self.job.name))
            is_large = page.page.document and len(page.page.document.markdown) > _INLINE_CHARS
            record = await asyncio.to_thread(pack_page, *arguments) if is_large else pack_page(*arguments)
        self._stop_at_limits(size_of(outcome, record))
        self.writer.add(outcome, record)

    async def _crawl(self) -> Callable[[JobState], JobState]:
        """Returns the change that ends the job."""
        context, keep_s = self._context, self._context.repository.keep_s
        spec = await context.repository.spec(self.job.id)
        assert spec
        state = await self._restore(spec)
        source = JobSource(self.job, spec, context.crawler, context.peers, self._saved)
        engine = context.crawler.engine(state, source, self, Deadline(math.inf), JOB_RETRIES, context.share)
        try:
            limit = await engine.run()
            changes = None
            if self._saved:
                changes = await record_changes(self._saved, state, self.writer, context.crawler.workers)
        except _JobStoppedError as stop:
            note = str(stop)
            return lambda job: job.ended("stopped", keep_s, note)

        def end(job: JobState) -> JobState:
            snapshot = replace(
                job.working, summary=state.summary().end(limit), changes=changes or job.working.changes
            )
            return job.with_working(snapshot).ended("done", keep_s)

        return end

    async def _restore(self, spec: JobSpec) -> CrawlState:
        state = await asyncio.to_thread(CrawlState, spec.crawl)
        if self.job.refresh:
            old = await asyncio.to_thread(CrawlState, spec.crawl)
            await self._replay(old, replace(self.job.snapshot, retry_from=None))
            self._saved = SavedCopy(self._context.repository, self.job, old)
            await asyncio.to_thread(queue_saved_pages, old, state)
        await self._replay(state, self.job.working)
        self.writer.crawl = state
        return state

    async def _replay(self, state: CrawlState, snapshot: Snapshot) -> None:
        commits = 0
        async for outcomes in self._context.repository.outcomes(self.job.id, snapshot):
            for outcome in outcomes:
                state.apply(outcome)
            if (commits := commits + 1) == snapshot.retry_from:
                state.retry_failed()

    def _stop_unless_usable(self, outcome: Outcome, crawled: CrawledPage) -> None:
        error = crawled.page.error
        if error and error.code is ErrorCode.SESSION_EXPIRED:
            raise _JobStoppedError(f"{error} Then go on with retry_failed=true and the new `session`.")
        if self._saved and (known := self._saved.crawl.site) and not outcome.link.depth:
            if not outcome.site:
                raise _JobStoppedError(f"The entry page could not be read: {error}")
            if outcome.site.scope.site != known.scope.site:
                raise _JobStoppedError(
                    f"The entry page now redirects to another site, {outcome.site.scope.site}."
                )

    def _stop_at_limits(self, more_bytes: int) -> None:
        settings = self._settings
        if self.writer.size + more_bytes > settings.job_mb * 1e6:
            limit = f"{settings.job_mb:g} MB for one job"
        elif self._context.total_size() + more_bytes > settings.all_jobs_mb * 1e6:
            limit = f"{settings.all_jobs_mb:g} MB for all jobs together"
        elif time.time() > self.job.started_at + MAX_RUN_S:
            limit = f"{MAX_RUN_S // 3600} h for one job"
        else:
            return
        raise _JobStoppedError(f"Stopped at the server's limit of {limit}.")
