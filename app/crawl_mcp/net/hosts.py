"""Politeness towards each host, across all callers."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from yarl import URL

from crawl_mcp.fair_semaphore import FairSemaphore
from crawl_mcp.urls import site_of


class HostLimits:
    def __init__(self, per_host: int) -> None:
        self._per_host = per_host
        # Weak, so that a host is forgotten when nobody holds or awaits one of its slots.
        self._slots: WeakValueDictionary[str, FairSemaphore] = WeakValueDictionary()
        self._next_turn: dict[str, float] = {}

    @asynccontextmanager
    async def slot(self, url: URL) -> AsyncIterator[None]:
        async with self._slots.setdefault(site_of(url), FairSemaphore(self._per_host)):
            yield

    async def pace(self, url: URL, delay_s: float) -> None:
        """Return no sooner than `delay_s` after the last paced request to this host."""
        site = site_of(url)
        # A turn is taken only when it has come, so a caller who gives up holds none.
        while (wait_s := self._next_turn.get(site, 0) - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait_s)
        now = time.monotonic()
        self._next_turn = {host: turn for host, turn in self._next_turn.items() if turn > now}
        self._next_turn[site] = now + delay_s
