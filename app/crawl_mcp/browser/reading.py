"""One render from start to finish: visit, settle, snapshot."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager, suppress

from yarl import URL

from crawl_mcp.browser import failures
from crawl_mcp.browser.pool import Pool
from crawl_mcp.browser.readiness import ENHANCED, USUAL
from crawl_mcp.browser.series import current_series
from crawl_mcp.browser.settle import Settler, check_selector
from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, snapshot
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import ReadRequest, Response

RESERVE_S = 3


class Timing:
    """Reserves time before the deadline: half for the snapshot, and half for the caller to process it."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._reserve_s = min(RESERVE_S, deadline.remaining_s / 3)

    @property
    def waiting_s(self) -> float:
        return self.deadline.remaining_s - self._reserve_s

    @property
    def reading_s(self) -> float:
        return self.deadline.remaining_s - self._reserve_s / 2


async def read(pool: Pool, request: ReadRequest, deadline: Deadline) -> Response:
    try:
        return await _read_once(pool, request, deadline)
    except failures.BrowserStoppedError:
        return await _read_once(pool, request, deadline)


async def _read_once(pool: Pool, request: ReadRequest, deadline: Deadline) -> Response:
    timing = Timing(deadline)
    async with open_page(pool, request, timing) as tab:
        limits = ENHANCED if request.enhanced else USUAL
        settler = Settler(tab, limits, request.min_content_length, request.wait_for)
        return await read_when_ready(tab, settler, request, timing)


@asynccontextmanager
async def open_page(
    pool: Pool, request: ReadRequest, timing: Timing, load_images: bool = False
) -> AsyncIterator[Tab]:
    """A tab in which the document has begun to arrive."""
    late = CrawlError(ErrorCode.BUSY, "The browser is busy and no tab came free in time. Retry shortly.")
    try:
        async with asyncio.timeout(timing.reading_s), pool.tab(_series_of(request)) as tab:
            if request.wait_for:
                await check_selector(tab, request.wait_for)
            late = CrawlError(ErrorCode.TIMEOUT, "The site did not answer in time. Try again later.")
            await tab.visit(request.url, dict(request.headers), load_images=load_images)
            try:
                yield tab
            finally:
                if not tab.navigation:
                    late = failures.page_frozen()
    except TimeoutError:
        raise late from None
    except DocumentGoneError:
        raise failures.browser_stopped() from None


def _series_of(request: ReadRequest) -> Hashable:
    series = current_series.get()
    return series and (series, URL(request.url).origin(), request.headers)


async def read_when_ready(tab: Tab, settler: Settler, request: ReadRequest, timing: Timing) -> Response:
    for _ in range(3):
        try:
            async with asyncio.timeout(timing.waiting_s):
                await settler.settle()
                if request.enhanced:
                    await settler.scroll_through()
        except TimeoutError:
            # Chromium lets nothing be read while the next document is on its way.
            if tab.navigation:
                raise
        with suppress(DocumentGoneError):
            response = await snapshot(tab, min(FRAME_TIMEOUT_S, timing.reading_s / 2))
            if settler.selector_missing and response.status < 400:
                raise CrawlError(
                    ErrorCode.TIMEOUT,
                    f"Nothing matching `wait_for` {request.wait_for!r:.100} appeared on the page. "
                    "Check the selector, or leave it out.",
                )
            return response
    raise failures.page_unreadable()
