"""The way in to background jobs."""

import asyncio
import contextvars
import importlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from crawl_mcp.deadline import Deadline
from crawl_mcp.fair_semaphore import start_new_caller
from crawl_mcp.jobs.ledger import Ledger, Offer
from crawl_mcp.jobs.reading import PageWork
from crawl_mcp.jobs.records import JobState, Orders
from crawl_mcp.page_key import page_key
from crawl_mcp.settings import Settings
from crawl_mcp.urls import MAX_URL_CHARS, parse_url

if TYPE_CHECKING:
    from crawl_mcp.cache.redis_connection import RedisConnection
    from crawl_mcp.jobs.queue import JobQueue

MAX_JOB_PAGES = 100_000
_JOB_ID = re.compile(r"[0-9a-f]{32}")
_POLL_S = 0.1
_STOP_WITHIN_S = 1


class Jobs:
    """The queue takes most of a second to load, so a server on its own loads it for its first job."""

    def __init__(self, settings: Settings, link: "RedisConnection | None", work: PageWork) -> None:
        self._settings = settings
        self._link = link
        self._work = work
        self._queue: JobQueue | None = None
        self._running: asyncio.Task[None] | None = None
        self._started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if link:
            self._launch()

    async def start(self, orders: Orders, urls: Sequence[str], max_chars: int | None) -> str:
        """`urls` are a batch's, or a site's entry page."""
        if orders.kind == "site":
            offers = [Offer(page_key(parse_url(url)), url) for url in urls]
        else:
            # One character more than the limit is enough for the reader to refuse it.
            offers = [Offer(url, url) for url in (url.strip()[: MAX_URL_CHARS + 1] for url in urls)]
        queue = await self._ready()
        job_id = await queue.ledger.create(orders, max_chars)
        await queue.ledger.offer(job_id, offers)
        await queue.send(job_id, await queue.ledger.open(job_id))
        return job_id

    async def ledger_for(self, job_id: str) -> Ledger:
        ledger = (await self._ready()).ledger
        if not _JOB_ID.fullmatch(job_id):
            raise ledger.unknown_job()
        return ledger

    async def state(self, job_id: str, wait_s: float = 0) -> JobState:
        """Once the job has ended, or after `wait_s`."""
        ledger, patience = await self.ledger_for(job_id), Deadline(wait_s)
        while (state := await ledger.state(job_id)).status == "running" and patience.remaining_s:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_S)
        return state

    async def cancel(self, job_id: str) -> None:
        tickets = await (await self.ledger_for(job_id)).cancel(job_id)
        await (await self._ready()).recall(job_id, tickets)

    async def delete(self, job_id: str) -> None:
        await self.cancel(job_id)
        await (await self.ledger_for(job_id)).drop(job_id)

    async def aclose(self) -> None:
        if self._queue and self._running:
            self._queue.stop()
            await asyncio.wait([self._running], timeout=_STOP_WITHIN_S)
        # The queue's goodbyes to a hung Redis would wait for ever, one after another.
        while self._running and self._running.cancel():
            await asyncio.wait([self._running], timeout=0.05)

    async def _ready(self) -> "JobQueue":
        running = self._launch()
        if not self._started.done():
            await asyncio.wait([running, self._started], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
        assert self._queue
        return self._queue

    def _launch(self) -> asyncio.Task[None]:
        # A fresh context, or the work would go on in the name of the call that happened to start it.
        self._running = self._running or asyncio.create_task(self._run(), context=contextvars.Context())
        return self._running

    async def _run(self) -> None:
        # All jobs together are one caller, so each foreground call gets as many turns as they do.
        start_new_caller()
        module = await asyncio.to_thread(importlib.import_module, "crawl_mcp.jobs.queue")
        self._queue = queue = module.JobQueue(self._settings, self._link, self._work)
        await queue.run(self._started)
