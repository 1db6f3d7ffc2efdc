"""The one crawl loop: take a link, read it, retry or record it, and queue its links.

Calls, jobs and the command line all run this. A batch is a crawl that follows no links.
"""

import asyncio
import heapq
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import structlog

from crawl_mcp.browser.series import page_series
from crawl_mcp.crawl.links import CrawlLink, SkipReason, Tier
from crawl_mcp.crawl.outages import HostHealth, RetryPolicy, is_transient
from crawl_mcp.crawl.outcomes import Reading, outcome_of
from crawl_mcp.crawl.queue import host_of
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, internal_error
from crawl_mcp.models import Page
from crawl_mcp.urls import as_asked, loggable

log = structlog.get_logger()

# Pages are recorded in the order they started, so that timing changes neither the order nor a depth.
# This many may finish behind a slow one, and for this long, before they go ahead of it.
_READ_AHEAD = 200
_SLOW_PAGE_S = 3
_FIRST_RETRY_S = 1
# Reads that give no new page may exceed `pages` by this many, and those that did by a factor and a margin.
_SPARE_READS = 10
_WASTED_PER_PAGE, _WASTED_MARGIN = 3, 500
# With a Crawl-delay, more reads at once than can start within this time would only wait.
_USUAL_PAGE_S = 3


class Sink(Protocol):
    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        """Takes what became of a link, and its page if it has an entry. Raising ends the crawl."""


@dataclass(frozen=True, slots=True)
class CrawlLimits:
    deadline: Deadline
    page_s: float  # for each page
    per_host: int
    retries: RetryPolicy
    # The most pages to read at once, which for a job changes as others start and end.
    share: Callable[[], float]


@dataclass(frozen=True, slots=True)
class _Read:
    link: CrawlLink
    task: asyncio.Task[Reading | None]  # None if the link has to wait for its host
    started_at: float


class Engine:
    def __init__(self, state: CrawlState, source: PageSource, sink: Sink, limits: CrawlLimits) -> None:
        self._state = state
        self._spec = state.spec
        self._source = source
        self._sink = sink
        self._limits = limits
        self._reads: dict[str, _Read] = {}  # started and not yet recorded, oldest first
        self._running = 0
        self._retries: list[tuple[float, str]] = []  # when each link may be tried again, and its key
        self._tries: Counter[str] = Counter()
        self._hosts: dict[str, HostHealth] = {}
        self._paused: set[str] = set()
        self._changed = asyncio.Event()

    async def run(self) -> SkipReason:
        """Returns why any links that are still queued were not read."""
        with page_series():
            try:
                while await self._step():
                    pass
            finally:
                tasks = [read.task for read in self._reads.values()]
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return self._limit_reached() or "page_limit"

    async def _step(self) -> bool:
        """Returns False when nothing is left to do."""
        self._changed.clear()
        now = time.monotonic()
        while self._retries and (self._retries[0][0] <= now or self._is_late):
            self._requeue(heapq.heappop(self._retries)[1])
        self._start_reads()
        if read := self._next_finished():
            await self._record(read)
            return True
        self._paused = {host for host in self._paused if self._hosts[host].resume_at > now}
        timers = [at for at, _ in self._retries[:1]]
        if self._state.queue and not self._is_late:
            timers += [self._hosts[host].resume_at for host in self._paused]
        if not (self._reads or timers):
            # At a limit, required links may be queued behind one that cannot start.
            return self._state.queue.keep_only_required()
        wait_s = min(
            min(timers, default=math.inf) - now, _SLOW_PAGE_S / 3, self._limits.deadline.remaining_s or 1
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_s):
                await self._changed.wait()
        return True

    def _start_reads(self) -> None:
        concurrent = min(self._spec.concurrent, self._limits.share())
        # Each page read can change which link is best, so a search commits to no more than it is reading.
        window = concurrent + (0 if self._spec.query else _READ_AHEAD)
        while self._running < concurrent and len(self._reads) < window:
            if not (link := self._state.queue.take(self._may_start)):
                return
            if link.tier is Tier.NORMAL and not link.required and self._state.is_unlikely(link):
                self._state.demote(link)
                continue
            host = self._host(link)
            host.reading += 1
            self._running += 1
            task = asyncio.create_task(self._read_and_notify(link, host))
            self._reads[link.key] = _Read(link, task, time.monotonic())

    async def _read_and_notify(self, link: CrawlLink, host: HostHealth) -> Reading | None:
        try:
            return await self._read(link, host)
        finally:
            host.reading -= 1
            self._running -= 1
            self._changed.set()

    def _may_start(self, link: CrawlLink) -> bool:
        # Past the deadline a read fails at once, which gives each of the caller's URLs its entry.
        if link.required and self._is_late:
            return True
        if not link.required and self._limit_reached():
            return False
        site = self._state.site
        delay_s = site.crawl_delay_s if site else 0
        room = min(2 * self._limits.per_host, math.ceil(_USUAL_PAGE_S / delay_s) if delay_s > 0 else 100)
        return self._host(link).has_room(room) and not self._could_be_overtaken(link)

    def _could_be_overtaken(self, link: CrawlLink) -> bool:
        """Whether an unfinished page may yet show a better link, or a shorter way to this one."""
        if self._spec.kind == "batch":
            return False
        unfinished = [self._state.links[key] for _, key in self._retries]
        unfinished += [read.link for read in islice(self._reads.values(), 1)]
        by_level = self._spec.depth is not None and not self._spec.query
        return any(
            other.tier < link.tier or (by_level and link.depth > other.depth + 1) for other in unfinished
        )

    def _limit_reached(self) -> SkipReason | None:
        state, pages = self._state, self._spec.pages
        if state.recorded + len(self._reads) + len(self._retries) >= pages:
            return "page_limit"
        if state.wasted >= min(pages + _SPARE_READS, _WASTED_PER_PAGE * state.recorded + _WASTED_MARGIN):
            return "request_limit"
        return "deadline" if self._is_late else None

    @property
    def _is_late(self) -> bool:
        return not self._limits.deadline.remaining_s

    def _host(self, link: CrawlLink) -> HostHealth:
        name = host_of(link)
        if name not in self._hosts:
            site = self._state.site
            self._hosts[name] = HostHealth(name, self._limits.retries, site.landing if site else None)
        return self._hosts[name]

    def _next_finished(self) -> _Read | None:
        for read in self._reads.values():
            if read.task.done():
                return read
            if self._spec.kind == "site" and time.monotonic() - read.started_at < _SLOW_PAGE_S:
                return None
        return None

    async def _read(self, link: CrawlLink, host: HostHealth) -> Reading | None:
        if host.given_up:
            return Reading(CrawledPage(Page(as_asked(link.url), error=host.given_up.error)))
        try:
            reading = await self._read_page(link)
        except CrawlError as error:
            reading = Reading(CrawledPage(Page(as_asked(link.url), error=error)))
        except Exception:
            log.exception("crawl_page_crashed")
            reading = Reading(CrawledPage(Page(as_asked(link.url), error=internal_error())))
        site = self._state.site
        is_down = await host.is_down(
            link.url, reading.crawled.page, lambda url: self._source.probe(url, site, self._page_deadline())
        )
        if host.resume_at:
            self._paused.add(host.name)
        return None if is_down and not self._is_late else reading

    async def _read_page(self, link: CrawlLink) -> Reading:
        state, source, deadline = self._state, self._source, self._page_deadline()
        site, is_entry = state.site, self._spec.kind == "site" and not state.site
        if is_entry:
            crawled, site = await source.read_entry(link, deadline)
        else:
            crawled = await source.read(link, site, deadline)
        signature, links = await source.inspect(link, crawled.page, site)
        if not site:
            return Reading(crawled, signature)
        if is_entry and self._spec.depth != 0 and self._spec.pages > 1:
            links += await source.published_links(link, site, self._page_deadline())
        await source.mark_forbidden(
            site, [each for each in links if not each.skip and state.is_news(each)], self._page_deadline()
        )
        return Reading(crawled, signature, links, site if is_entry else None)

    def _page_deadline(self) -> Deadline:
        delay_s = self._state.site.crawl_delay_s if self._state.site else 0
        return self._limits.deadline.within(self._limits.page_s + delay_s * (self._spec.concurrent + 1))

    async def _record(self, read: _Read) -> None:
        key, reading = read.link.key, read.task.result()
        if not reading:
            log.debug("page_waits_for_host", url=loggable(read.link.url))
            self._requeue(key)
        elif not self._will_retry(read.link, reading.crawled.page):
            outcome = outcome_of(self._state, self._state.links[key], reading)
            if outcome.number is None:
                log.debug("page_skipped", url=loggable(read.link.url), reason=outcome.result)
            await self._sink.add(outcome, None if outcome.number is None else reading.crawled)
            self._state.apply(outcome)
        del self._reads[key]

    def _will_retry(self, link: CrawlLink, page: Page) -> bool:
        if not is_transient(page) or self._host(link).given_up or self._is_late:
            return False
        self._tries[link.key] += 1
        if self._tries[link.key] >= self._limits.retries.tries:
            return False
        wait_s = _FIRST_RETRY_S * self._tries[link.key]
        heapq.heappush(self._retries, (time.monotonic() + wait_s, link.key))
        log.debug(
            "page_retried", url=loggable(link.url), cause=page.error and page.error.code.value, in_s=wait_s
        )
        return True

    def _requeue(self, key: str) -> None:
        if self._state.result_of(key) == "queued":
            self._state.queue.put(self._state.links[key])
