"""Runs this process's share of the jobs: those that it starts, and those whose process has died."""

import asyncio
import contextvars
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import structlog

from crawl_mcp.crawl.service import Crawler
from crawl_mcp.errors import CrawlError
from crawl_mcp.fair_semaphore import start_new_caller
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.run import JobRun, RunContext
from crawl_mcp.jobs.source import MAX_CRASHES
from crawl_mcp.jobs.state import JobState

if TYPE_CHECKING:
    from crawl_mcp.jobs.peers import Peers

log = structlog.get_logger()

_STOP_WITHIN_S = 2
_SWEEPS_PER_LEASE = 5


class JobRunner:
    def __init__(self, repository: JobRepository, crawler: Crawler, peers: "Peers | None") -> None:
        self._repository = repository
        self._settings = crawler.settings
        self._peers = peers
        self._context = RunContext(repository, crawler, peers, self._share, self.total_size)
        self._runs: dict[str, tuple[JobRun, asyncio.Task[None]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._known: dict[str, JobState] = {}  # as of the last listing
        self._other_sizes = 0  # of the jobs that do not run here, and of all jobs' indexes
        self.index_sizes: Mapping[str, int] = {}  # by job
        self._running_elsewhere = 0
        self.watchers: list[Callable[[list[JobState]], None]] = []

    def serve(self) -> None:
        """From now on, takes over abandoned jobs, deletes expired ones, and reads pages for other replicas."""
        self._spawn(self._keep_sweeping())
        if self._peers:
            self._spawn(self._peers.run())

    async def list_jobs(self) -> list[JobState]:
        """Callers' jobs that have not expired. Only watchers are told of hidden ones."""
        jobs = await self._repository.all()
        for job in jobs:
            if job.has_expired:
                with suppress(CrawlError):
                    await self._repository.delete(job.id, lambda latest: latest.has_expired)
        jobs = [job for job in jobs if not job.has_expired]
        self._known = {job.id: job for job in jobs if not job.hidden}
        for watcher in self.watchers:
            watcher(jobs)
        self._count_others()
        return list(self._known.values())

    async def claim(self, job_id: str) -> None:
        """Runs the job here, unless it has ended or has a living owner."""

        def take(job: JobState) -> JobState | None:
            if not job.needs_owner or job_id in self._runs:
                return None
            if job.crashes >= 2 * MAX_CRASHES:
                note = "Stopped because its server kept failing. The server's log has the details."
                return job.ended("stopped", self._repository.keep_s, note)
            lease_until = time.time() + self._settings.lease_s
            return replace(
                job,
                owner=secrets.token_hex(8),
                lease_until=lease_until,
                crashes=job.crashes + bool(job.owner),
            )

        if (job := await self._repository.update(job_id, take)) and job.status == "running":
            run = JobRun(job, self._context)
            self._runs[job_id] = run, self._spawn(self._run(run))
            self._count_others()

    async def flush(self, job_id: str) -> CrawlError | None:
        """Stores what a job that runs here has read. Returns why that fails, if it does."""
        if job_id not in self._runs:
            return None
        return await self._runs[job_id][0].writer.store_added()

    async def wait(self, job_id: str, timeout_s: float) -> None:
        """Returns after the timeout, or as soon as the job ends here."""
        if job_id in self._runs:
            await asyncio.wait([self._runs[job_id][1]], timeout=timeout_s)
        else:
            await asyncio.sleep(timeout_s)

    async def stop(self, job_id: str) -> None:
        if job_id in self._runs:
            await _cancel([self._runs[job_id][1]])

    async def aclose(self) -> None:
        await _cancel([*self._tasks])

    async def _run(self, run: JobRun) -> None:
        # Each job is one caller, so that neither a call nor another job waits behind all its pages.
        start_new_caller()
        try:
            await run.run()
        except* CrawlError:
            log.warning("job_interrupted", cause="its store failed; it goes on when its lease ends")
        except* Exception:
            log.exception("job_crashed")
        finally:
            del self._runs[run.job.id]
            self._known[run.job.id] = replace(run.job, status="done").with_working(
                replace(run.job.working, size=run.writer.size)
            )
            self._count_others()

    async def _keep_sweeping(self) -> None:
        while True:
            try:
                for job in await self.list_jobs():
                    if job.needs_owner:
                        await self.claim(job.id)
            except CrawlError:
                pass  # Calls report a store that is failing.
            except Exception:
                log.exception("job_sweep_crashed")
            await asyncio.sleep(self._settings.lease_s / _SWEEPS_PER_LEASE)

    def _count_others(self) -> None:
        others = [job for job in self._known.values() if job.id not in self._runs]
        indexes = sum(self.index_sizes.get(job_id, 0) for job_id in self._known)
        self._other_sizes = sum(job.size for job in others) + indexes
        self._running_elsewhere = sum(job.status == "running" for job in others)

    def total_size(self) -> int:
        """Of callers' jobs and their indexes, in bytes."""
        runs = [run for run, _ in self._runs.values()]
        return self._other_sizes + sum(run.job.size - run.job.working.size + run.writer.size for run in runs)

    def _share(self) -> int:
        """Jobs share `job_pages` evenly, so one on a slow host cannot keep the others waiting."""
        running, replicas = len(self._runs), 1
        if self._peers:
            running, replicas = running + self._running_elsewhere, self._peers.replicas
        return max(1, self._settings.job_pages * replicas // max(running, 1))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # A fresh context, or the work would go on in the name of the call that happened to start it.
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    timeout_s: float = _STOP_WITHIN_S
    # Closing a connection to a hung Redis waits again after each cancellation.
    while tasks := [task for task in tasks if task.cancel()]:
        await asyncio.wait(tasks, timeout=timeout_s)
        timeout_s = 0.05
