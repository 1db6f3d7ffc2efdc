"""Keeps the used tabs of a series for its next pages."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from crawl_mcp.browser.series import Series
from crawl_mcp.browser.tab import Tab

PARKED_S = 5
_CLEAR_TIMEOUT_S = 2
# A series that uses this many tabs waits a moment for one of them, which is cheaper than opening another.
_ENOUGH_TABS = 3
_WAIT_S = 0.15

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
        parked = _Parked(lease, tab, owner, asyncio.create_task(_clear(tab)))
        self._parked.append(parked)
        self._added.set()
        asyncio.get_running_loop().call_later(PARKED_S, self._drop, parked)

    async def wait_if_worthwhile(self, owner: TabOwner) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_S):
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
