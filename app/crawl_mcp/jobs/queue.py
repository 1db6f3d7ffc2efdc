"""The task queue, which carries each ticket to a replica with time for it, and on to another if that one dies."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any

import structlog
from docket import Docket, Worker

from crawl_mcp.cache.interrupter import Interrupter
from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.errors import CrawlError
from crawl_mcp.jobs.ledger import Database, Ledger
from crawl_mcp.jobs.reading import PageWork
from crawl_mcp.jobs.records import VERSION
from crawl_mcp.settings import Settings

log = structlog.get_logger()

# Jobs sit out a hiccup of Redis this long before they call it away.
_PATIENCE_S = 2
_TASK = "read_page"


class JobQueue:
    def __init__(self, settings: Settings, link: RedisConnection | None, work: PageWork) -> None:
        # It would write a traceback several times a second during an outage, and name job ids in others.
        logging.getLogger("docket").setLevel(logging.CRITICAL)
        self._settings = settings
        self._work = work
        self._docket = Docket(
            f"crawl-mcp:queue:v{VERSION}",
            link.url if link else f"memory://{secrets.token_hex(8)}",
            execution_ttl=timedelta(0),
        )
        self._docket.register(self._read_page, [_TASK])
        self._database: Database = partial(link.use, _PATIENCE_S) if link else self._in_process
        self._pages = Interrupter()
        self._stopping = False
        self._chores: asyncio.Future[Any] | None = None
        self.ledger = Ledger(self._database, settings)

    async def run(self, started: asyncio.Future[None]) -> None:
        """Works on every replica's jobs until `stop`."""
        async with self._docket:
            started.set_result(None)
            # Unlike a task group, this passes on a second cancellation, which leaving a hung Redis takes.
            self._chores = asyncio.gather(self._take_tasks(), self._sweep(), return_exceptions=True)
            await self._chores

    def stop(self) -> None:
        """Pages under way are dropped. Their tickets are still out, so another replica reads them."""
        self._stopping = True
        self._pages.interrupt()
        if self._chores:
            self._chores.cancel()

    async def send(self, job_id: str, tickets: Sequence[str]) -> None:
        """Does nothing for a ticket that is on its way already."""
        if tickets:
            async with self._database():
                await self._docket.add_many(
                    self._docket.call(_TASK, key=f"{job_id}:{ticket}")(job_id, ticket) for ticket in tickets
                )

    async def recall(self, job_id: str, tickets: Sequence[str]) -> None:
        """Stops reads whose pages would be thrown away. If that fails, they only run to their end."""
        with suppress(CrawlError):
            async with self._database():
                for ticket in tickets:
                    await self._docket.cancel(f"{job_id}:{ticket}")

    @asynccontextmanager
    async def _in_process(self) -> AsyncIterator[Any]:
        # Its commands never wait, so a long run of them would keep the event loop from other calls.
        await asyncio.sleep(0)
        async with self._docket.redis() as client:
            yield client

    async def _read_page(self, job_id: str, ticket: str) -> None:
        if self._stopping:
            return
        with _survived("job_task_crashed"), suppress(TimeoutError):
            async with self._pages.scope():
                await self.send(job_id, await self._work.do(self.ledger, job_id, ticket))

    async def _take_tasks(self) -> None:
        while not self._stopping:
            with _survived("job_worker_crashed"):
                async with Worker(
                    self._docket,
                    name=secrets.token_hex(8),
                    concurrency=self._settings.job_pages,
                    redelivery_timeout=timedelta(seconds=self._settings.lease_s),
                    reconnection_delay=timedelta(seconds=0.5),
                    scheduling_resolution=timedelta(seconds=5),
                    schedule_automatic_tasks=False,
                ) as worker:
                    await worker.run_forever()
            await asyncio.sleep(1)

    async def _sweep(self) -> None:
        """A ticket is issued and sent in two steps, and a crash or an outage can come between them."""
        while not self._stopping:
            with _survived("job_sweep_crashed"):
                for job_id, tickets in (await self.ledger.sweep(self._settings.lease_s)).items():
                    await self.send(job_id, tickets)
            await asyncio.sleep(self._settings.lease_s / 2)


@contextmanager
def _survived(event: str) -> Iterator[None]:
    """The next sweep makes up for whatever was left undone. An outage is logged where it is noticed."""
    try:
        yield
    except CrawlError:
        pass
    except Exception:
        log.exception(event)
