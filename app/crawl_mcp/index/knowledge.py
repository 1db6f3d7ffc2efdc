"""Chooses the pages of one or more jobs that are most likely to answer a query."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from crawl_mcp.answer.candidates import KnownPage
from crawl_mcp.answer.embedder import Embedder, Vector
from crawl_mcp.answer.language import detect_language
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.index import tables
from crawl_mcp.index.files import IndexFile, IndexLostError
from crawl_mcp.index.folders import index_folder, sweep
from crawl_mcp.index.indexer import IndexContext, Indexer
from crawl_mcp.index.matching import MOST_SUMMARIES, Lookup, PageMatch, best_pages, matching_pages
from crawl_mcp.jobs.results import JobResults
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.jobs.state import JobState
from crawl_mcp.settings import Settings
from crawl_mcp.workers.pool import WorkerPool

# Queries wait for new pages' words this long. With more than a few pages to go, the time counts from
# when indexing began, so that only the first queries of a large job wait.
_WORDS_WAIT_S = 20
_FEW_PAGES = 1000
# They wait for vectors only if so few are missing that those take about a second.
_FEW_PASSAGES = 200
_VECTORS_WAIT_S = 5
_TRIES = 3
_NO_SERVER = "indexing by meaning needs a running server, or `crawl-mcp job` with --wait"
_NO_ROOM = "jobs fill the server's limit. Free one with crawl_job and delete=true"


@dataclass(frozen=True, slots=True)
class Found:
    pages: list[CrawledPage] = field(default_factory=list)  # best first
    known: list[KnownPage] = field(default_factory=list)  # how close each is to the query
    jobs: list[JobState] = field(default_factory=list)  # that each page is from
    searched: int = 0  # pages
    note: str = ""  # says so if not all pages were searched


class Knowledge:
    def __init__(
        self, settings: Settings, jobs: Jobs, workers: WorkerPool, embedder: Embedder, serving: bool = True
    ) -> None:
        """A process that is not `serving` indexes only what it is asked about."""
        self._jobs = jobs
        self._folder = index_folder(settings)
        self._context = IndexContext(jobs.repository, workers, embedder, jobs.used_share)
        self._serving = serving
        self._indexers: dict[str, Indexer] = {}
        self._asked: set[str] = set()
        self._stopping: set[asyncio.Task[None]] = set()
        jobs.watch(self._follow)

    async def search(
        self,
        jobs: Sequence[JobState],
        query: str,
        include: Sequence[str],
        exclude: Sequence[str],
        deadline: Deadline,
        embed: bool = True,
    ) -> Found:
        """Without `embed`, new pages' vectors are left for later, as while a crawl needs the processor."""
        embedder = self._context.embedder
        if jobs and embedder.understands(detect_language(query)):
            embedder.warm_up()
        searched = await asyncio.gather(
            *(self._search(job, query, include, exclude, deadline, embed) for job in jobs)
        )
        matches = [match for found, _ in searched for match in found]
        await self._compare_summaries(query, matches)
        chosen = best_pages(matches)
        by_id, progress = {job.id: job for job in jobs}, [each for _, each in searched]
        return Found(
            list(await asyncio.gather(*(self._page(by_id[match.job_id], match) for match in chosen))),
            [match.known for match in chosen],
            [by_id[match.job_id] for match in chosen],
            sum(each.pages - each.skipped for each in progress)
            - sum(job.snapshot.summary.failed for job in jobs),
            f"{self._unfinished_note(jobs, progress, query)} {_skipped_note(progress)}".strip(),
        )

    def embed_soon(self, job: JobState) -> None:
        self._asked.add(job.id)
        self._indexer(job).embed()

    async def complete(self, job: JobState) -> None:
        """Returns once all of the job's pages are indexed, as far as they can be."""
        self.embed_soon(job)
        indexer = self._indexer(job)
        if tasks := [task for task in (indexer.words, indexer.vectors) if task]:
            await asyncio.wait(tasks)

    async def aclose(self) -> None:
        self._serving = False
        for job_id in list(self._indexers):
            self._forget(job_id)
        await asyncio.gather(*self._stopping, return_exceptions=True)

    async def _search(
        self,
        job: JobState,
        query: str,
        include: Sequence[str],
        exclude: Sequence[str],
        deadline: Deadline,
        embed: bool,
    ) -> tuple[list[PageMatch], tables.Progress]:
        for _ in range(_TRIES):
            try:
                indexer = self._indexer(job)
                progress = await self._catch_up(indexer, deadline, embed)
                vector = await self._vector_of(query) if progress.pages else None
                lookup = Lookup(query, vector, include, exclude)
                matches = await indexer.read(partial(matching_pages, job_id=job.id, lookup=lookup))
            except IndexLostError:
                job = await self._context.repository.get(job.id) if indexer.file.is_deleted else job
                continue
            # Another call may have seen, and indexed, more of a running job.
            return [match for match in matches if match.number < job.snapshot.summary.recorded], progress
        raise CrawlError(ErrorCode.STORE_UNAVAILABLE, "The job's index could not be built. Try again.")

    async def _catch_up(self, indexer: Indexer, deadline: Deadline, embed: bool) -> tables.Progress:
        progress = await indexer.read(tables.progress)
        if progress.commits < indexer.job.snapshot.commits:
            indexer.index_words(indexer.job, check=True)
            is_nearly_done = indexer.job.snapshot.summary.recorded - progress.pages <= _FEW_PAGES
            spent_s = 0 if is_nearly_done else time.monotonic() - indexer.words_started_at
            await _wait(indexer.words, _WORDS_WAIT_S - spent_s, deadline)
            progress = await indexer.read(tables.progress)
            if indexer.problem and not progress.pages:
                raise indexer.problem
        are_few = progress.passages_to_embed <= _FEW_PASSAGES
        # A short-lived process would only slow its own answer with work that it cannot finish.
        if embed and (self._serving or are_few):
            self.embed_soon(indexer.job)
            if are_few and progress.passages_to_embed:
                await _wait(indexer.vectors, _VECTORS_WAIT_S, deadline)
                progress = await indexer.read(tables.progress)
        return progress

    async def _vector_of(self, query: str) -> Vector | None:
        embedder = self._context.embedder
        vectors = await embedder.embed([query]) if embedder.understands(detect_language(query)) else None
        return vectors[0] if vectors else None

    async def _compare_summaries(self, query: str, matches: Sequence[PageMatch]) -> None:
        """Of the pages that have no vectors yet, those that match by words first."""
        waiting = sorted(
            ((match, match.summary) for match in matches if match.summary),
            key=lambda pair: -pair[0].best_words,
        )[:MOST_SUMMARIES]
        if waiting:
            topics = await self._context.embedder.similarities(query, [summary for _, summary in waiting])
            for (match, _), topic in zip(waiting, topics or (), strict=False):
                match.topic = topic

    async def _page(self, job: JobState, match: PageMatch) -> CrawledPage:
        crawled = await JobResults(self._context.repository, job).page(match.number)
        return CrawledPage(crawled.page, {"page": match.number})

    def _unfinished_note(
        self, jobs: Sequence[JobState], progress: Sequence[tables.Progress], query: str
    ) -> str:
        total = sum(job.snapshot.summary.recorded for job in jobs)
        indexed, waiting = sum(each.pages for each in progress), sum(each.pages_to_embed for each in progress)
        if indexed < total:
            return (
                f"Searched {indexed:,} of {total:,} pages: the rest are still being indexed. Ask again soon."
            )
        embedder = self._context.embedder
        if waiting and not embedder.problem and embedder.understands(detect_language(query)):
            has_room = all(self._indexers[job.id].has_room for job in jobs if job.id in self._indexers)
            cause = (
                _NO_ROOM if not has_room else "indexing by meaning goes on" if self._serving else _NO_SERVER
            )
            return f"{waiting:,} of {total:,} pages were searched by words only: {cause}."
        return ""

    def _indexer(self, job: JobState) -> Indexer:
        """With the job's new pages being indexed."""
        indexer = self._indexers.get(job.id)
        if not indexer or indexer.job.snapshot.id != job.snapshot.id:
            self._forget(job.id)
            file = IndexFile(self._folder, job, self._context.embedder.model)
            indexer = self._indexers[job.id] = Indexer(job, file, self._context)
        indexer.index_words(job)
        return indexer

    def _follow(self, jobs: Sequence[JobState]) -> None:
        """Indexes saved sites and the jobs that have been asked, and deletes the index of a job that is gone."""
        ids = {job.id for job in jobs}
        for job_id in self._indexers.keys() - ids:
            self._forget(job_id)
        self._asked &= ids
        self._jobs.count_indexes(sweep(self._folder, ids))
        for job in jobs if self._serving else ():
            # A crawl that nobody is asking yet gets no vectors, and words only while it leaves workers free.
            if job.id in self._asked or (job.name and job.status != "running"):
                self._indexer(job).embed()
            elif job.name and not self._context.workers.queued_bytes:
                self._indexer(job)

    def _forget(self, job_id: str) -> None:
        for task in self._indexers.pop(job_id).stop() if job_id in self._indexers else ():
            self._stopping.add(task)
            task.add_done_callback(self._stopping.discard)


def _skipped_note(progress: Sequence[tables.Progress]) -> str:
    if not (url := next((each.skipped_url for each in progress if each.skipped), None)):
        return ""
    count = sum(each.skipped for each in progress)
    return f"{count:,} of the pages could not be indexed and were not searched, such as {url[:200]}."


async def _wait(task: asyncio.Task[None] | None, seconds: float, deadline: Deadline) -> None:
    if task:
        await asyncio.wait([task], timeout=max(0, min(seconds, deadline.remaining_s / 2)))
