"""Keeps the used tabs of a series for its next pages."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from crawl_mcp.browser.series import Series
from crawl_mcp.browser.tab import Tab

PARKED_S = 5
_CLEAR_TIMEOUT_S = 2
# A site that answers every request this fast keeps every core busy with this many tabs, so its next page waits for one
# of them. Opening another would only add work.
_FAST_SITE_MS = 50
_ENOUGH_TABS = (os.cpu_count() or 1) + 1
_MAX_WAIT_S = 1

Lease = TypeVar("Lease")


@dataclass(frozen=True, slots=True)
class TabOwner:
    """Pages may share a tab only if all of this is the same."""

    series: Series
    origin: str
    identity: Hashable


@dataclass(eq=False)
class _Parked(Generic[Lease]):
    lease: Lease
    tab: Tab
    owner: TabOwner
    clearing: asyncio.Task[bool]


class ParkedTabs(Generic[Lease]):
    """A lease that is parked is later either taken or passed to `release`."""

    def __init__(self, release: Callable[[Lease], None]) -> None:
        self._release = release
        self._parked: list[_Parked[Lease]] = []
        self._in_use: Counter[TabOwner | None] = Counter()
        self._added = asyncio.Event()

    def __len__(self) -> int:
        return len(self._parked)

    @contextmanager
    def counted(self, owner: TabOwner | None) -> Iterator[None]:
        """Within the block, the owner uses a tab that it may then park."""
        self._in_use[owner] += 1
        try:
            yield
        finally:
            self._in_use -= Counter([owner])

    def park(self, lease: Lease, tab: Tab, owner: TabOwner) -> None:
        owner.series.slowest_answer_ms[owner.origin] = tab.traffic.slowest_answer_ms
        parked = _Parked(lease, tab, owner, asyncio.create_task(_clear(tab)))
        self._parked.append(parked)
        self._added.set()
        asyncio.get_running_loop().call_later(PARKED_S, self._drop, parked)

    async def wait_if_worthwhile(self, owner: TabOwner) -> None:
        if owner.series.slowest_answer_ms.get(owner.origin, _FAST_SITE_MS) >= _FAST_SITE_MS:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_WAIT_S):
                while not self._find(owner) and self._in_use[owner] >= _ENOUGH_TABS:
                    self._added.clear()
                    await self._added.wait()

    async def take(self, owner: TabOwner | None) -> Lease | None:
        if not (parked := self._find(owner)):
            return None
        self._parked.remove(parked)
        is_usable = False
        try:
            is_usable = await parked.clearing and not parked.tab.has_failed
        finally:
            if not is_usable:
                self._release(parked.lease)
        return parked.lease if is_usable else None

    def release_all(self, series: Series | None = None) -> None:
        """Of one series, or of all."""
        for parked in [it for it in self._parked if series in (None, it.owner.series)]:
            self._drop(parked)

    def _find(self, owner: TabOwner | None) -> _Parked[Lease] | None:
        return next((parked for parked in self._parked if parked.owner == owner), None)

    def _drop(self, parked: _Parked[Lease]) -> None:
        if parked in self._parked:
            self._parked.remove(parked)
            parked.clearing.cancel()
            self._release(parked.lease)


async def _clear(tab: Tab) -> bool:
    """Returns whether the tab can be used again."""
    with suppress(Exception):
        await asyncio.wait_for(tab.clear(), _CLEAR_TIMEOUT_S)
        return True
    return False
