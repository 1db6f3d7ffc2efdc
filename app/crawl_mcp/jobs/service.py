"""The use cases of background jobs and saved sites."""

import asyncio
import secrets
import time
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from crawl_mcp.crawl.credentials import credentials_of, secret_part, with_credentials
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import JobSpec
from crawl_mcp.jobs.repository import JOB_ID, JobRepository, spec_entries
from crawl_mcp.jobs.runner import JobRunner
from crawl_mcp.jobs.sqlite_store import SqliteJobStore
from crawl_mcp.jobs.state import JobState, Snapshot, hash_credentials
from crawl_mcp.jobs.store import JobStore
from crawl_mcp.models import Identity
from crawl_mcp.urls import as_asked, parse_url

if TYPE_CHECKING:
    from crawl_mcp.cache.redis_connection import RedisConnection

MAX_JOB_PAGES = 100_000
MAX_RUNNING = 50
MAX_KEPT = 1000
_POLL_S = 0.2


class Jobs:
    def __init__(self, crawler: Crawler, redis: "RedisConnection | None", serving: bool = True) -> None:
        """A process that is not `serving` runs only the jobs that it starts or waits for."""
        self._settings = settings = crawler.settings
        store: JobStore = SqliteJobStore(settings.data_dir)
        peers = None
        if redis:
            from crawl_mcp.jobs.peers import Peers
            from crawl_mcp.jobs.redis_store import RedisJobStore

            store, peers = RedisJobStore(redis), Peers(redis, crawler.sites) if serving else None
        self.repository = JobRepository(store, settings.job_keep_s)
        self._runner = JobRunner(self.repository, crawler, peers)
        if serving:
            self._runner.serve()

    async def start(self, spec: JobSpec, name: str | None = None, max_chars: int | None = None) -> JobState:
        crawl, job_id = spec.crawl, secrets.token_hex(16)
        if crawl.kind == "site":
            parse_url(crawl.urls[0])
        jobs = await self._runner.list_jobs()
        self._check_room(jobs, is_new=True)
        _check_name_is_free(jobs, name)
        job = JobState(
            job_id,
            crawl.kind,
            as_asked(crawl.urls[0])[:2000] if crawl.urls else "",
            crawl.pages,
            int(time.time()),
            Snapshot(summary=CrawlSummary(queued=len(set(map(str.strip, crawl.urls))))),
            name=name,
            credentials_hash=await asyncio.to_thread(lambda: hash_credentials(job_id, credentials_of(crawl))),
            query=crawl.query,
            max_chars=max_chars,
        )
        await self.repository.create(job, spec)
        try:
            # Another process may have taken the name meanwhile. If both see that, both give it up.
            _check_name_is_free(
                [other for other in await self._runner.list_jobs() if other.id != job_id] if name else [],
                name,
            )
        except CrawlError:
            await self.repository.delete(job_id)
            raise
        await self._runner.claim(job_id)
        return job

    async def saved(self) -> list[JobState]:
        return sorted(
            (job for job in await self._runner.list_jobs() if job.name), key=lambda job: _folded(job.name)
        )

    async def find(self, id_or_name: str, identity: Identity | None = None) -> JobState:
        """A name opens pages that were read with credentials only with the same `identity`, if one is given."""
        if JOB_ID.fullmatch(id_or_name.lower()):
            if (found := await self.repository.get(id_or_name.lower())).hidden:
                raise self.repository.unknown_job()
            return found
        job = next((job for job in await self.saved() if _folded(job.name) == _folded(id_or_name)), None)
        if not job:
            raise self.repository.unknown_job()
        if identity and not job.is_open_to(secret_part(identity)):
            raise CrawlError(
                ErrorCode.LOGIN_WALL,
                "This site was saved with credentials. Give the same `headers` or `session`, or the job_id that "
                "saving it returned.",
            )
        return job

    async def progress(self, job_id: str, wait_s: float = 0) -> JobState:
        """The job once it has ended, or after `wait_s`."""
        waiting = Deadline(wait_s)
        while (job := await self.repository.get(job_id)).status == "running" and waiting.remaining_s:
            if job.needs_owner:
                await self._runner.claim(job_id)
            await self._runner.wait(job_id, min(_POLL_S, waiting.remaining_s))
        if job.status != "running":
            return job
        problem = await self._runner.flush(job_id)
        job = await self.repository.get(job_id)
        return replace(job, note=f"Paused until its pages can be stored. {problem}") if problem else job

    async def cancel(self, job_id: str) -> None:
        await self._runner.flush(job_id)
        keep_s = self.repository.keep_s
        await self.repository.update(
            job_id, lambda job: job.ended("cancelled", keep_s) if job.status == "running" else None
        )
        await self._runner.stop(job_id)

    async def delete(self, job_id: str) -> None:
        await self.repository.delete(job_id)
        await self._runner.stop(job_id)
        await self._runner.list_jobs()

    def watch(self, watcher: Callable[[list[JobState]], None]) -> None:
        """Tells the watcher of all jobs: every few seconds in a server, and at once when one is deleted here."""
        self._runner.watchers.append(watcher)

    def count_indexes(self, sizes: Mapping[str, int]) -> None:
        """Counts these bytes, by job, towards the room for jobs."""
        self._runner.index_sizes = sizes

    def size_of(self, job: JobState) -> int:
        """With its index."""
        return job.size + self._runner.index_sizes.get(job.id, 0)

    def used_share(self) -> float:
        """Of the room for all jobs."""
        return self._runner.total_size() / (self._settings.all_jobs_mb * 1e6)

    async def refresh(self, job: JobState, identity: Identity) -> None:
        """Crawls again into a new snapshot. Does nothing if a refresh is under way."""
        if not job.refresh:
            await self._run_again(
                job, identity, lambda old: replace(old, refresh=Snapshot(), status_before_refresh=old.status)
            )

    async def retry_failed(self, job: JobState, identity: Identity) -> None:
        await self._run_again(
            job,
            identity,
            lambda old: old.with_working(replace(old.snapshot, retry_from=old.snapshot.commits)),
        )

    async def aclose(self) -> None:
        await self._runner.aclose()

    async def _run_again(
        self, job: JobState, identity: Identity, change: Callable[[JobState], JobState]
    ) -> None:
        if job.status == "running":
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                "The job is still running. Wait for it with `wait_s`, or cancel it.",
            )
        if not (spec := await self.repository.spec(job.id)):
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                "An earlier release ran this job and did not keep its arguments. Start it again.",
            )
        credentials = secret_part(identity) if job.credentials_hash else Identity()
        if job.credentials_hash and credentials.is_anonymous:
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                "This job was read with credentials, which are not kept. Give them again as `headers` or `session`.",
            )
        self._check_room(await self._runner.list_jobs(), is_new=False)
        # Pages are asked for again, whatever the cache holds.
        crawl = with_credentials(spec.crawl, credentials)
        spec = replace(spec, crawl=replace(crawl, request=replace(crawl.request, max_age_s=0)))
        hashed = hash_credentials(job.id, credentials)

        def restart(old: JobState) -> JobState | None:
            return (
                None if old.status == "running" else replace(change(old).restarted(), credentials_hash=hashed)
            )

        await self.repository.update(job.id, restart, await asyncio.to_thread(spec_entries, spec))
        await self._runner.claim(job.id)

    def _check_room(self, jobs: list[JobState], is_new: bool) -> None:
        if sum(job.status == "running" for job in jobs) >= MAX_RUNNING:
            cause = f"{MAX_RUNNING} jobs are running"
        elif is_new and len(jobs) >= MAX_KEPT:
            cause = f"{MAX_KEPT:,} jobs are kept"
        elif sum(map(self.size_of, jobs)) >= 0.99e6 * self._settings.all_jobs_mb:
            cause = f"Jobs and their indexes hold {self._settings.all_jobs_mb:g} MB"
        else:
            return
        raise CrawlError(
            ErrorCode.BUSY,
            f"{cause}, which is the server's limit. Retry later, or free a job with crawl_job and delete=true.",
        )


def _check_name_is_free(jobs: list[JobState], name: str | None) -> None:
    if name and any(_folded(job.name) == _folded(name) for job in jobs):
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"A site is already saved as {name!r}. Use crawl_job with refresh=true or delete=true, or another name.",
        )


def _folded(name: str | None) -> str:
    return " ".join(unicodedata.normalize("NFKC", name or "").casefold().split())
