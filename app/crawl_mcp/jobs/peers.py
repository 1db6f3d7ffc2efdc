"""Lets the replica that runs a job have other replicas read its pages.

Requests and pages travel by Redis's publish and subscribe, so none is stored. The running replica alone records
pages, and reads a page itself whenever another fails to answer.
"""

import asyncio
import contextvars
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import structlog
from cachetools import TTLCache

from crawl_mcp import __version__
from crawl_mcp.browser.series import Series, current_series
from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.crawl.site_reader import SiteReader
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.fair_semaphore import start_new_caller
from crawl_mcp.jobs.records import pack, pack_page, unpack, unpack_page
from crawl_mcp.jobs.state import VERSION
from crawl_mcp.models import Page, ReadRequest

log = structlog.get_logger()

_LIST_EVERY_S = 0.5
_ID_BYTES = 16
_REQUEST, _REPLY = b"?", b"!"
# The part of a page's time that another replica gets, which leaves the rest for reading it here.
_PEER_SHARE = 0.6


@dataclass(frozen=True, slots=True)
class _Request:
    reply_to: str
    crawl: str  # equal for the pages of one job
    request: ReadRequest
    scope: SiteScope | None
    limit_s: float


class Peers:
    def __init__(self, redis: RedisConnection, sites: SiteReader) -> None:
        self._redis = redis
        self._sites = sites
        # Channels are shared by all of a server's databases.
        self._prefix = f"crawl-mcp:replica:{redis.database}:{__version__}:{VERSION}:"
        self._channel = self._prefix + secrets.token_hex(8)
        self._others: set[str] = set()
        self._load: Counter[str] = Counter()
        self._replies: dict[bytes, tuple[str, asyncio.Future[bytes | None]]] = {}
        self._crawls: TTLCache[str, contextvars.Context] = TTLCache(maxsize=1000, ttl=600)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def replicas(self) -> int:
        return 1 + len(self._others)

    async def run(self) -> None:
        """Answers other replicas, and keeps track of which there are, until cancelled."""
        try:
            while True:
                with suppress(CrawlError):
                    await self._listen()
                self._note_replicas(set())
                await asyncio.sleep(_LIST_EVERY_S)
        finally:
            for task in self._tasks:
                task.cancel()

    async def read_elsewhere(
        self, crawl: str, request: ReadRequest, scope: SiteScope | None, deadline: Deadline
    ) -> Page | None:
        """None if this replica is the least busy, or the other one did not answer."""
        peer = min([self._channel, *self._others], key=self._load.__getitem__)
        if peer == self._channel:
            return None
        message_id, limit_s = secrets.token_bytes(_ID_BYTES), deadline.remaining_s * _PEER_SHARE
        reply: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()
        self._replies[message_id] = peer, reply
        try:
            with self._counting(peer):
                message = (
                    _REQUEST + message_id + pack(_Request(self._channel, crawl, request, scope, limit_s))
                )
                is_sent = await self._publish(peer, message)
                packed = await asyncio.wait_for(reply, limit_s) if is_sent else None
        except TimeoutError:
            return None
        finally:
            del self._replies[message_id]
        return unpack_page(packed, for_refresh=True).page if packed else None

    def counting_own_read(self) -> AbstractContextManager[None]:
        return self._counting(self._channel)

    @contextmanager
    def _counting(self, channel: str) -> Iterator[None]:
        self._load[channel] += 1
        try:
            yield
        finally:
            self._load[channel] -= 1

    async def _listen(self) -> None:
        async with self._redis.use() as client, client.pubsub(ignore_subscribe_messages=True) as subscription:
            await subscription.subscribe(self._channel)
            while True:
                # A replica that dies loses its connection, and with it its channel.
                channels: Any = await client.pubsub_channels(f"{self._prefix}*")
                self._note_replicas({channel.decode() for channel in channels} - {self._channel})
                period = Deadline(_LIST_EVERY_S)
                while period.remaining_s:
                    if message := await subscription.get_message(timeout=period.remaining_s):
                        self._receive(message["data"])

    def _note_replicas(self, others: set[str]) -> None:
        self._others = others
        for peer, reply in self._replies.values():
            if peer not in others and not reply.done():
                reply.set_result(None)

    def _receive(self, message: bytes) -> None:
        kind, message_id, body = message[:1], message[1 : 1 + _ID_BYTES], message[1 + _ID_BYTES :]
        if kind == _REQUEST:
            asked = unpack(_Request, body)
            context = self._crawls[asked.crawl] = self._crawls.get(asked.crawl) or _context_for_a_job()
            task = asyncio.create_task(self._answer(message_id, asked), context=context.copy())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        elif (waiting := self._replies.get(message_id)) and not waiting[1].done():
            waiting[1].set_result(body)

    async def _answer(self, message_id: bytes, asked: _Request) -> None:
        page = await self._sites.read(asked.request, asked.scope, Deadline(asked.limit_s + 1))
        await self._publish(
            asked.reply_to, _REPLY + message_id + pack_page(CrawledPage(page), for_refresh=True)
        )

    async def _publish(self, channel: str, message: bytes) -> bool:
        with suppress(CrawlError):
            async with self._redis.use() as client:
                return bool(await client.publish(channel, message))
        return False


def _context_for_a_job() -> contextvars.Context:
    """Its reads count as one caller, and share browser tabs."""
    context = contextvars.Context()
    context.run(start_new_caller)
    context.run(current_series.set, Series())
    return context
