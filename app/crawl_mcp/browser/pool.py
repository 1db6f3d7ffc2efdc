"""Hands out fresh tabs of one Chromium, which it starts, replaces and closes as needed."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from crawl_mcp.browser.chromium import CLOSE_TIMEOUT_S, Chromium, Launcher
from crawl_mcp.browser.failures import browser_stopped
from crawl_mcp.browser.parking import ParkedTabs, TabOwner
from crawl_mcp.browser.series import Series
from crawl_mcp.browser.state import BrowserState
from crawl_mcp.browser.tab import Tab
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import FairSemaphore, QueueLimit
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.identity import USER_AGENT
from crawl_mcp.settings import Settings

OPEN_TIMEOUT_S = 15
# A renderer is slow to give back the memory of the pages that it has shown.
_PAGES_PER_TAB = 20
_CONSECUTIVE_CALLS_S = 0.06
# Closing and opening tabs would compete for the CPU with the reply to the call that has just used one.
_AFTER_REPLY_S = 0.04
# As many blank tabs are kept ready as were last in use at once, up to this.
_MAX_SPARES = 3

T = TypeVar("T")


@dataclass(eq=False)
class _Generation:
    """One Chromium process. Once replaced, it closes with its last tab."""

    launch: asyncio.Task[Chromium]
    tabs_made: int = 0
    tabs_open: int = 0


@dataclass(eq=False)
class _Lease:
    generation: _Generation
    opening: asyncio.Task[Tab]
    pages: int = 0


class Pool:
    """Opening and closing run in the pool's own tasks, so a caller's cancellation cannot cut them short."""

    def __init__(self, executable: str, settings: Settings, dialer: Dialer) -> None:
        self._user_agent = settings.user_agent or USER_AGENT
        self._launcher = Launcher(executable, self._user_agent)
        self._settings = settings
        self._dialer = dialer
        refusal = (
            f"The browser is busy and its queue of {settings.browser_queue} is full. Retry in a few seconds."
        )
        self._slots = FairSemaphore(
            settings.browser_pages,
            spare=1 if settings.browser_pages > 3 else 0,
            queue=QueueLimit(settings.browser_queue, refusal),
        )
        self._launches = 0
        self._callers = 0
        self._most_callers = 0  # at once, since the pool was last idle
        self._freed_at = 0.0
        self._current: _Generation | None = None
        self._generations: set[_Generation] = set()
        self._spares: list[_Lease] = []
        self._parked: ParkedTabs[_Lease] = ParkedTabs(self._release_after_reply)
        self._idle_timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False

    def state(self) -> BrowserState:
        launches = [generation.launch for generation in self._generations if generation.launch.done()]
        running = sum(
            not launch.exception() and launch.result().browser.is_connected() for launch in launches
        )
        return BrowserState(running, self._launches, self._slots.in_use, self._slots.queued)

    @asynccontextmanager
    async def tab(self, owner: TabOwner | None = None) -> AsyncIterator[Tab]:
        """A blank, guarded tab in a context that nobody has used, or only the same owner."""
        self._callers += 1
        self._most_callers = max(self._most_callers, self._callers)
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            async with self._slots, self._borrow(owner) as tab:
                yield tab
        finally:
            self._callers -= 1
            if not self._callers and not self._closed:
                self._idle_timer = asyncio.get_running_loop().call_later(
                    self._settings.browser_idle_s, self._retire
                )

    async def aclose(self) -> None:
        self._closed = True
        if self._idle_timer:
            self._idle_timer.cancel()
        self._retire()
        for generation in list(self._generations):
            self._close(generation)
        while self._tasks:
            await asyncio.wait(self._tasks)

    @asynccontextmanager
    async def _borrow(self, owner: TabOwner | None) -> AsyncIterator[Tab]:
        if owner and not self._spares:
            await self._parked.wait_if_worthwhile(owner)
        with self._parked.counted(owner):
            if lease := await self._parked.take(owner):
                lease.generation.tabs_made += 1
            else:
                lease = await self._take_working()
            # Opening a spare tab now slows this page, so it is done only when calls follow closely.
            if not owner and time.monotonic() - self._freed_at < _CONSECUTIVE_CALLS_S:
                self._make_spares()
            try:
                yield lease.opening.result()
            except BaseException:
                self._release(lease)
                raise
            else:
                self._park_or_release(lease, owner)
            finally:
                self._freed_at = time.monotonic()
                if owner:
                    owner.series.on_end.add(self._end_series)
                else:
                    asyncio.get_running_loop().call_later(_AFTER_REPLY_S, self._make_spares)

    async def _take_working(self) -> _Lease:
        # The spare tab, or the whole browser, may have been killed since the last call.
        for _ in range(2):
            if self._closed:
                break
            lease = self._spares.pop(0) if self._spares else self._lease()
            try:
                tab = await asyncio.shield(lease.opening)
                await tab.check()
            except BaseException as error:
                self._release(lease)
                if not isinstance(error, Exception):
                    raise
                if lease.generation is self._current:
                    self._retire()
                if isinstance(error, CrawlError) and error.code is ErrorCode.BROWSER_UNAVAILABLE:
                    raise
            else:
                return lease
        raise browser_stopped()

    def _park_or_release(self, lease: _Lease, owner: TabOwner | None) -> None:
        generation, settings = lease.generation, self._settings
        lease.pages += 1
        in_service = generation is self._current and generation.tabs_made < settings.browser_retire_after
        has_room = len(self._parked) < settings.browser_pages
        if owner and in_service and has_room and lease.pages <= _PAGES_PER_TAB:
            self._parked.park(lease, lease.opening.result(), owner)
        else:
            self._release_after_reply(lease)

    def _end_series(self, series: Series) -> None:
        self._parked.release_all(series)
        asyncio.get_running_loop().call_later(_AFTER_REPLY_S, self._make_spares)

    def _make_spares(self) -> None:
        wanted = min(self._most_callers, _MAX_SPARES, self._settings.browser_pages)
        if self._callers:
            wanted = int(self._callers < self._settings.browser_pages)
        else:
            self._most_callers = 0
        for _ in range(wanted - len(self._spares) if self._current else 0):
            self._spares.append(self._lease())

    def _lease(self) -> _Lease:
        if self._current and self._current.tabs_made >= self._settings.browser_retire_after:
            self._retire()
        if not self._current:
            self._current = _Generation(self._start(self._launcher.launch()))
            self._generations.add(self._current)
            self._launches += 1
        self._current.tabs_made += 1
        self._current.tabs_open += 1
        return _Lease(self._current, self._start(self._open(self._current)))

    async def _open(self, generation: _Generation) -> Tab:
        browser = (await generation.launch).browser
        async with asyncio.timeout(OPEN_TIMEOUT_S) as limit:
            # Playwright never answers for a page that was being made when its browser died.
            def give_up(_: object) -> None:
                if not limit.expired():
                    limit.reschedule(0)

            browser.on("disconnected", give_up)
            try:
                return await Tab.open(browser, self._dialer, self._user_agent)
            finally:
                browser.remove_listener("disconnected", give_up)

    def _release(self, lease: _Lease) -> None:
        self._start(self._close_tab(lease, after_s=0))

    def _release_after_reply(self, lease: _Lease) -> None:
        self._start(self._close_tab(lease, _AFTER_REPLY_S))

    async def _close_tab(self, lease: _Lease, after_s: float) -> None:
        generation = lease.generation
        await asyncio.sleep(after_s)
        try:
            tab = await lease.opening
            await asyncio.wait_for(tab.aclose(), CLOSE_TIMEOUT_S)
        except Exception:
            # A browser that cannot open or close a tab is not given another.
            if generation is self._current:
                self._retire()
        generation.tabs_open -= 1
        if generation is not self._current and not generation.tabs_open:
            self._close(generation)

    def _retire(self) -> None:
        generation, self._current = self._current, None
        while self._spares:
            self._release(self._spares.pop())
        self._parked.release_all()
        if generation and not generation.tabs_open:
            self._close(generation)

    def _close(self, generation: _Generation) -> None:
        async def close() -> None:
            with suppress(CrawlError):
                await (await generation.launch).aclose()

        if generation in self._generations:
            self._generations.remove(generation)
            self._start(close())

    def _start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task
