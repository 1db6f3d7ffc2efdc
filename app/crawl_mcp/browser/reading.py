"""One render from start to finish: visit, settle, snapshot."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from yarl import URL

from crawl_mcp.browser import failures
from crawl_mcp.browser.consent import refuse_consent
from crawl_mcp.browser.parking import TabOwner
from crawl_mcp.browser.pool import Pool
from crawl_mcp.browser.readiness import ENHANCED, USUAL
from crawl_mcp.browser.scrolling import Scroller
from crawl_mcp.browser.series import current_series
from crawl_mcp.browser.settle import Settler, check_selector
from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, snapshot
from crawl_mcp.browser.storage import using_session
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import ReadRequest, Response
from crawl_mcp.sessions.session import Session

RESERVE_S = 3
# How long an ordinary read scrolls a virtual list for.
USUAL_LIST_S = 5
# Scrolling gives up this much sooner than waiting, as it leaves a large page to copy and extract.
_SCROLL_SHARE = 0.8

_ROWS_NOT_SCROLLED = (
    "Only the first rows of a long list were read, as it draws them while it is scrolled. "
    "Read all of them with extract_data, or with crawl_single and enhanced=true."
)
_ROWS_OUT_OF_TIME = "Time ran out before all rows of a long list were read. Filter the list, if the site can."
_MORE_ON_SCROLLING = "The page loads more as it is scrolled. Read on with crawl_single and enhanced=true."
_LIST_GOES_ON = "The page has more to load than was read. extract_data with a higher `pages` reads on."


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


async def read(pool: Pool, request: ReadRequest, session: Session, deadline: Deadline) -> Response:
    try:
        return await _read_once(pool, request, session, deadline)
    except failures.BrowserStoppedError:
        return await _read_once(pool, request, session, deadline)


async def _read_once(pool: Pool, request: ReadRequest, session: Session, deadline: Deadline) -> Response:
    timing = Timing(deadline)
    async with open_page(pool, request, session, timing) as tab:
        limits = ENHANCED if request.enhanced else USUAL
        settler = Settler(tab, limits, request.min_content_length, request.wait_for)
        await wait_at_most(timing.waiting_s, tab, settler.settle())
        await wait_at_most(timing.waiting_s, tab, refuse_consent(tab, settler))
        response = await _scroll_and_read(tab, settler, request, timing)
        if settler.selector_missing and response.status < 400:
            raise CrawlError(
                ErrorCode.TIMEOUT,
                f"Nothing matching `wait_for` {request.wait_for!r:.100} appeared on the page. "
                "Check the selector, or leave it out.",
            )
    return session.redact(response)


async def _scroll_and_read(tab: Tab, settler: Settler, request: ReadRequest, timing: Timing) -> Response:
    scroller, scroll_s = Scroller(tab, settler), timing.waiting_s * _SCROLL_SHARE
    rows_missing, goes_on = _ROWS_OUT_OF_TIME, _LIST_GOES_ON
    if request.load_more is not None:
        await wait_at_most(scroll_s, tab, scroller.load_more(request.load_more))
    elif request.enhanced:
        await wait_at_most(scroll_s, tab, scroller.scroll_through())
    else:
        rows_missing, goes_on = _ROWS_NOT_SCROLLED, _MORE_ON_SCROLLING
        await wait_at_most(min(scroll_s, USUAL_LIST_S), tab, scroller.read_virtual_lists())
        # A crawl wants the links of menus too.
        await wait_at_most(scroll_s, tab, scroller.reveal_lazy_content(request.extract.list_links))
    response = await read_page(tab, settler, timing, rows_missing)
    if scroller.loads == request.load_more and not response.incomplete:
        with suppress(TimeoutError):
            await asyncio.wait_for(scroller.check_for_more(), timing.waiting_s)
    incomplete = response.incomplete or (goes_on if scroller.more_remains else None)
    return replace(
        response,
        incomplete=incomplete,
        more_loads=scroller.loads,
        earlier_bodies=tuple(scroller.earlier_pages),
    )


@asynccontextmanager
async def open_page(
    pool: Pool,
    request: ReadRequest,
    session: Session,
    timing: Timing,
    *,
    drawn: bool = False,
    load_images: bool = False,
) -> AsyncIterator[Tab]:
    """A tab in which the document has begun to arrive."""
    late = CrawlError(ErrorCode.BUSY, "The browser is busy and no tab came free in time. Retry shortly.")
    try:
        async with (
            asyncio.timeout(timing.reading_s),
            pool.tab(_owner_of(request)) as tab,
            using_session(tab, session),
        ):
            if request.wait_for:
                await check_selector(tab, request.wait_for)
            late = CrawlError(ErrorCode.TIMEOUT, "The site did not answer in time. Try again later.")
            await tab.visit(request.url, dict(request.headers), drawn=drawn, load_images=load_images)
            try:
                yield tab
            finally:
                if not tab.navigation:
                    late = failures.page_frozen()
    except TimeoutError:
        raise late from None
    except DocumentGoneError:
        raise failures.browser_stopped() from None


def _owner_of(request: ReadRequest) -> TabOwner | None:
    series = current_series.get()
    return TabOwner(series, str(URL(request.url).origin()), request.identity) if series else None


async def wait_at_most(seconds: float, tab: Tab, waiting: Awaitable[None]) -> None:
    """Running out of time is no failure, as the page can be read as it is."""
    try:
        async with asyncio.timeout(seconds):
            await waiting
    except TimeoutError:
        # Chromium lets nothing be read while the next document is on its way.
        if tab.navigation:
            raise


async def read_page(tab: Tab, settler: Settler, timing: Timing, rows_missing: str) -> Response:
    """A settled page, with what it lacks. `rows_missing` is what to say of a virtual list that is unread."""
    for _ in range(3):
        with suppress(DocumentGoneError):
            taken = await snapshot(tab, min(FRAME_TIMEOUT_S, timing.reading_s / 2))
            if missing := settler.missing_content():
                return replace(taken.response, incomplete=missing.sentence, unfinished=missing.is_essential)
            return replace(taken.response, incomplete=rows_missing) if taken.rows_missing else taken.response
        await wait_at_most(timing.waiting_s, tab, settler.settle())
    raise failures.page_unreadable()
