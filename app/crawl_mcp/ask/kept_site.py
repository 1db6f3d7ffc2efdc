"""Keeps the pages that questions about a site have read, as a hidden job that expires.

A question crawls in memory and then appends what it read, so any number of processes may ask at once.
"""

import asyncio
import hashlib
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog
from pydantic_core import to_json

from crawl_mcp.ask.coverage import entry_key, reading_options
from crawl_mcp.crawl.credentials import credentials_of, with_credentials
from crawl_mcp.crawl.outages import is_transient
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.errors import CrawlError
from crawl_mcp.jobs.records import JobSpec, pack, pack_page
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.jobs.state import JobState, Snapshot, hash_credentials
from crawl_mcp.models import Identity, Page
from crawl_mcp.settings import Settings
from crawl_mcp.urls import as_asked

log = structlog.get_logger()

# How old kept text may be for a caller who gives no `max_age_s`. Pages read with credentials are then deleted.
FRESH_S = 3600
_MOST_SITES = 50
_MOST_PAGES = 5000
# Of the room for all jobs, on top of which these are kept.
_SHARE_OF_ROOM = 0.1
_SITE_SHARE = 0.25

_Read = tuple[Outcome, Page | None]


def kept_site_id(spec: CrawlSpec) -> str:
    """Equal for questions that would read the same text. It takes a few milliseconds with credentials."""
    shape = (entry_key(spec.urls[0]), reading_options(spec), spec.depth, spec.include, spec.exclude)
    public = hashlib.sha256(to_json(shape)).hexdigest()
    return (hash_credentials(public, credentials_of(spec)) or public)[:32]


class KeptSite:
    def __init__(
        self,
        job_id: str,
        spec: CrawlSpec,
        max_age_s: float | None,
        jobs: Jobs,
        settings: Settings,
    ) -> None:
        self._id = job_id
        self._spec = spec
        self._repository, self._size_of = jobs.repository, jobs.size_of
        self._room = settings.all_jobs_mb * 1e6 * _SHARE_OF_ROOM
        self._keep_s = (
            min(settings.job_keep_s, FRESH_S)
            if not credentials_of(spec).is_anonymous
            else settings.job_keep_s
        )
        self._started_at = time.time()
        self._max_age_s = FRESH_S if max_age_s is None else max_age_s
        self.job: JobState | None = None  # while it holds pages that this question may use
        self._stored_keys: set[str] = set()
        self._unstored: list[_Read] = []
        self._may_store = True

    @property
    def unstored_pages(self) -> list[Page]:
        return [page for _, page in self._unstored if page and page.document]

    async def restore(self) -> CrawlState:
        """The crawl as earlier questions left it, or a new one."""
        with suppress(CrawlError):
            job = await self._repository.get(self._id)
            if self._is_fresh(job):
                state = CrawlState(
                    replace(self._spec, pages=self._spec.pages + job.snapshot.summary.recorded)
                )
                async for outcomes in self._repository.outcomes(job.id, job.snapshot):
                    for outcome in outcomes:
                        state.apply(outcome)
                self.job, self._stored_keys = job, set(state.outcomes)
                return state
        return CrawlState(self._spec)

    def add(self, outcome: Outcome, page: Page | None) -> None:
        if not outcome.link.depth and not (outcome.site and _may_keep(page)):
            # Without its entry page, a crawl cannot be taken up again.
            self._may_store = False
        self._unstored.append((outcome, page))

    async def store(self) -> None:
        """Pages that may not or cannot be stored stay in `unstored_pages`."""
        try:
            while self._may_store and any(
                self._is_storable(read, self._stored_keys) for read in self._unstored
            ):
                await self._append(await self._current_job())
        except CrawlError as error:
            log.warning("site_not_kept", cause=error.message)
            self._may_store = False

    async def _current_job(self) -> JobState:
        """With any pages that other questions have added noted as stored."""
        await self._make_room()
        known = self.job.snapshot if self.job else None
        job = await self._repository.get(self._id) if known else await self._begin()
        if known and known.id != job.snapshot.id:
            raise self._repository.unknown_job()
        async for outcomes in self._repository.outcomes(job.id, job.snapshot, known.commits if known else 0):
            self._stored_keys.update(outcome.link.key for outcome in outcomes)
        self._unstored = [read for read in self._unstored if read[0].link.key not in self._stored_keys]
        self.job = job
        return job

    async def _begin(self) -> JobState:
        """Replaces pages that were too old, unless another question has just done so."""
        url, now = as_asked(self._spec.urls[0]), int(self._started_at)
        new = JobState(
            self._id,
            "site",
            url,
            _MOST_PAGES,
            now,
            Snapshot(started_at=now),
            status="done",
            hidden=True,
            expires_at=now + self._keep_s,
        )
        public = replace(with_credentials(self._spec, Identity()), query=None)
        await self._repository.create(new, JobSpec(public))
        await self._repository.update(self._id, lambda job: None if self._is_fresh(job) else new)
        return await self._repository.get(self._id)

    def _is_fresh(self, job: JobState) -> bool:
        return not job.has_expired and self._started_at - job.snapshot.started_at < self._max_age_s

    async def _append(self, job: JobState) -> None:
        snapshot = job.snapshot
        if snapshot.summary.recorded >= _MOST_PAGES or job.size >= _SITE_SHARE * self._room:
            self._may_store = False
            return
        keys, reads = set(self._stored_keys), []
        for read in self._unstored:
            if self._is_storable(read, keys):
                keys.add(read[0].link.key)
                reads.append(read)
        grown, entries = await asyncio.to_thread(_with_reads, snapshot, reads)

        def append(latest: JobState) -> JobState | None:
            return replace(latest, snapshot=grown) if latest.snapshot == snapshot else None

        if reads and (appended := await self._repository.update(self._id, append, entries)):
            self.job, self._stored_keys = appended, keys
            self._unstored = [read for read in self._unstored if read[0].link.key not in keys]

    def _is_storable(self, read: _Read, stored_keys: set[str]) -> bool:
        outcome, page = read
        return _may_keep(page) and (not outcome.same_as or outcome.same_as in stored_keys)

    async def _make_room(self) -> None:
        """Deletes the oldest of the other sites."""
        others = [job for job in await self._repository.all() if job.hidden and job.id != self._id]
        others.sort(key=lambda job: job.snapshot.started_at)
        while len(others) >= _MOST_SITES or sum(map(self._size_of, others)) > (1 - _SITE_SHARE) * self._room:
            with suppress(CrawlError):
                await self._repository.delete(others.pop(0).id)


def _may_keep(page: Page | None) -> bool:
    """A failure is kept only if it is the site's settled answer, such as a 404."""
    if page and page.error:
        return page.status is not None and not is_transient(page)
    return not page or page.may_keep


def _with_reads(snapshot: Snapshot, reads: list[_Read]) -> tuple[Snapshot, dict[tuple[str, int], bytes]]:
    """The snapshot after one more commit, and that commit's entries. Links lose this question's scores."""
    unscored = partial(replace, score=0)
    number, outcomes, entries = snapshot.summary.recorded, [], {}
    for outcome, page in reads:
        found = [unscored(link) for link in outcome.found]
        outcomes.append(
            replace(outcome, link=unscored(outcome.link), found=found, number=number if page else None)
        )
        if page:
            entries[snapshot.pages_log, number] = pack_page(CrawledPage(page))
            number += 1
    entries[snapshot.outcomes_log, snapshot.commits] = pack(outcomes)
    summary = CrawlSummary(
        number, snapshot.summary.failed + sum(bool(page and page.error) for _, page in reads)
    )
    size = snapshot.size + sum(map(len, entries.values()))
    return replace(snapshot, commits=snapshot.commits + 1, size=size, summary=summary), entries
