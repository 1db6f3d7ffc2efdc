"""Keeps one snapshot's index up with its pages: the words at once, and the vectors in the background."""

import asyncio
import contextvars
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple, TypeVar

import structlog

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import start_new_caller
from crawl_mcp.index import tables
from crawl_mcp.index.files import IndexFile, IndexLostError
from crawl_mcp.index.page_text import PassageMeaning, meanings_of_pages, skipped_page, terms_of_pages
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.state import JobState
from crawl_mcp.urls import without_credentials
from crawl_mcp.workers.pool import WorkerPool

log = structlog.get_logger()

T = TypeVar("T")

# Each step takes a fraction of a second, so that jobs take turns and an interruption wastes little.
_PAGES_AT_ONCE = 100
_PASSAGES_AT_ONCE = 200
# While all vectors are only copied, as from another replica, a step can take many more.
_COPIED_AT_ONCE = 3000
_TRIES = 3
# Vectors can be made again, so their copies beside the pages leave the rest of the room for jobs to pages.
_MOST_USED_FOR_COPIES = 0.75


class _StoredPage(NamedTuple):
    number: int
    written: int  # the commit that last stored it
    url: str


@dataclass(frozen=True, slots=True)
class IndexContext:
    repository: JobRepository
    workers: WorkerPool
    embedder: Embedder
    used_share: Callable[[], float]  # of the room for all jobs
    # Shared by all indexes, so that many saved sites do not take every thread and worker.
    word_steps: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(2))
    vector_steps: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(1))


class Indexer:
    def __init__(self, job: JobState, file: IndexFile, context: IndexContext) -> None:
        self.job = job
        self.file = file
        self._context = context
        self.words: asyncio.Task[None] | None = None
        self.vectors: asyncio.Task[None] | None = None
        self.words_started_at = 0.0
        self.problem: CrawlError | None = None  # why the words were not all indexed
        # The number of commits up to which each kind of work is known to be done.
        self._words_done = self._vectors_done = -1
        self._embedded = 0  # texts

    def index_words(self, job: JobState, check: bool = False) -> None:
        """Starts on the job's new pages. With `check`, looks at the file even if they seem to be indexed."""
        if job.snapshot.commits >= self.job.snapshot.commits:
            self.job = job
        if (check or self._words_done < self.job.snapshot.commits) and not _is_running(self.words):
            self.words_started_at, self.problem, self._vectors_done = time.monotonic(), None, -1
            self.words = self._spawn(self._index_words)

    def embed(self) -> None:
        """Starts to embed the pages that have no vectors, once their words are indexed."""
        if self._vectors_done < self.job.snapshot.commits and self.has_room and not _is_running(self.vectors):
            self.vectors = self._spawn(self._embed_pages)

    @property
    def has_room(self) -> bool:
        """For vectors. Words are indexed in any case, or a job that filled the room could not be asked."""
        return self.job.hidden or self._context.used_share() < 1

    def stop(self) -> list[asyncio.Task[None]]:
        self.file.is_deleted = True
        return [task for task in (self.words, self.vectors) if task and task.cancel()]

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.to_thread(self.file.run, work)

    async def _write(self, work: Callable[[Connection], None]) -> None:
        await asyncio.to_thread(self.file.run, work, writing=True)

    async def _index_words(self) -> None:
        while True:
            async with self._context.word_steps:
                start, job = await self.read(tables.indexed_commits), self.job
                if start >= self.job.snapshot.commits:
                    self._words_done = start
                    return
                end, pages = start, dict[int, _StoredPage]()
                async for outcomes in self._context.repository.outcomes(job.id, job.snapshot, start):
                    end += 1
                    for each in outcomes:
                        if each.number is not None:
                            pages[each.number] = _StoredPage(each.number, end, each.link.url)
                    if len(pages) >= _PAGES_AT_ONCE:
                        break
                await self._add_pages(sorted(pages.values()))
                await self._write(partial(tables.mark_indexed, start=start, end=end))

    async def _add_pages(self, pages: Sequence[_StoredPage]) -> None:
        context, job = self._context, self.job
        while pages:
            numbers = [page.number for page in pages[:_PAGES_AT_ONCE]]
            stored = await context.repository.some_entries(job.id, job.snapshot.pages_log, numbers)
            new = [
                tables.NewPage(
                    page.number, page.written, terms or skipped_page(without_credentials(page.url))
                )
                for page, terms in zip(pages, await self._split(terms_of_pages, stored), strict=False)
            ]
            await self._write(partial(tables.add_pages, pages=new, can_embed=context.embedder.understands))
            pages = pages[len(stored) :]

    async def _split(
        self, work: Callable[[Sequence[bytes]], list[T]], stored: Sequence[bytes]
    ) -> Sequence[T | None]:
        """Calls `work` in a worker. A page that makes it fail gets None, and costs no other page its result."""
        workers = self._context.workers
        try:
            return await workers.run_heavy(work, stored)
        except (CrawlError, RuntimeError) as error:
            if isinstance(error, CrawlError) and error.code is ErrorCode.BUSY:
                raise
        if len(stored) > 1:
            return [(await self._split(work, [page]))[0] for page in stored]
        # This raises if no worker can run at all, which is not the page's fault.
        await workers.run_heavy(work, [])
        log.warning("page_not_indexed", cause="splitting it into passages failed")
        return [None]

    async def _embed_pages(self) -> None:
        passages = _PASSAGES_AT_ONCE
        while self.has_room:
            if self.words:
                await asyncio.wait([self.words])
            async with self._context.vector_steps:
                commits, embedded = self._words_done, self._embedded
                pages = await self.read(partial(tables.next_to_embed, passages=passages))
                if not pages:
                    self._vectors_done = commits
                if not (pages and await self._context.embedder.available() and await self._embed(pages)):
                    return
                is_copying = self._embedded == embedded
                passages = min(2 * passages, _COPIED_AT_ONCE) if is_copying else _PASSAGES_AT_ONCE

    async def _embed(self, pages: Sequence[tables.PageToEmbed]) -> bool:
        """Returns False if there is no model yet."""
        from crawl_mcp.index import vectors  # NumPy loads slowly.

        repository, job = self._context.repository, self.job
        numbers = [page.number for page in pages]
        stored = [entry async for entry in repository.entries(job.id, job.snapshot.pages_log, numbers)]
        meanings = await self._split(meanings_of_pages, stored)
        records, new = [], dict[int, bytes]()
        for page, shared, passages in zip(pages, await self._shared_records(numbers), meanings, strict=True):
            known = vectors.vectors_by_key(page.earlier) | vectors.vectors_by_key(shared)
            if (record := await self._record_of(passages or (), known)) is None:
                return False
            records.append((page, record, vectors.signs_of(record)))
            new |= {page.number: record} if record != shared else {}
        if new and self._context.used_share() < _MOST_USED_FOR_COPIES:
            await repository.add_vectors(job.id, job.snapshot, new)
        await self._write(partial(tables.add_vectors, records=records))
        return True

    async def _shared_records(self, numbers: Sequence[int]) -> list[bytes]:
        """Those that any process has stored beside the pages. Empty for a page that has none."""
        records: list[bytes] = []
        while rest := numbers[len(records) :]:
            records += await self._context.repository.vectors(self.job.id, self.job.snapshot, rest) or [b""]
        return records

    async def _record_of(self, passages: Sequence[PassageMeaning], known: dict[int, bytes]) -> bytes | None:
        from crawl_mcp.index import vectors

        embedder = self._context.embedder
        texts = {vectors.text_key(embedder.model, each.text): each.text for each in passages}
        if missing := [key for key in texts if key not in known]:
            if not (made := await embedder.embed([texts[key] for key in missing], background=True)):
                return None
            self._embedded += len(made)
            known |= zip(missing, map(vectors.quantize, made), strict=True)
        return vectors.pack_record(embedder.model, passages, known)

    def _spawn(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        # A fresh context, or the work would go on in the name of the call that happened to start it.
        return asyncio.create_task(self._run(work), context=contextvars.Context())

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        start_new_caller()
        for _ in range(_TRIES):
            try:
                return await work()
            except IndexLostError:
                self._words_done = self._vectors_done = -1
            except CrawlError as error:
                self.problem = CrawlError(error.code, error.message)
                return None
            except Exception:
                log.exception("indexing_crashed")
                return None
        return None


def _is_running(task: asyncio.Task[None] | None) -> bool:
    return bool(task and not task.done())
