"""A visit with steps: act, settle and look, one step after another."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import Dialog, Download, Error

from crawl_mcp.browser.acting import act
from crawl_mcp.browser.pool import Pool
from crawl_mcp.browser.readiness import USUAL
from crawl_mcp.browser.reading import Timing, read_when_ready, visiting
from crawl_mcp.browser.settle import Settler
from crawl_mcp.browser.snapshot import snapshot
from crawl_mcp.browser.steps import BrowseResult, Step
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.browser.targets import StepError, list_controls
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, NotAWebPageError
from crawl_mcp.models import ReadRequest

MAX_DIALOGS = 5

_LEADS_TO_FILE = "It leads to a file, not a web page. Read `file_url` with crawl_single."
_GONE = (CrawlError, NotAWebPageError, DocumentGoneError, Error, TimeoutError)


async def browse(
    pool: Pool, request: ReadRequest, steps: Sequence[Step], screenshot: bool, deadline: Deadline
) -> BrowseResult:
    """Raises only if the first page cannot be had. After that, a failure is part of the outing."""
    timing = Timing(deadline)
    async with visiting(pool, request, timing, load_images=screenshot) as tab:
        settler = Settler(tab, USUAL, request.min_content_length)
        outing = BrowseResult(await read_when_ready(tab, settler, request, timing))
        tab.shows_text = True
        _take_notes(tab, outing)
        for step in steps:
            try:
                await _take(tab, step, settler, outing, request, timing)
            except (StepError, CrawlError) as error:
                outing.failure = _named(error, step, outing.steps_done + 1)
                break
            outing.steps_done += 1
        with suppress(*_GONE):
            async with asyncio.timeout(timing.reading_s * 0.9):
                await _look_around(tab, outing, screenshot)
        return outing


async def _take(
    tab: Tab, step: Step, settler: Settler, outing: BrowseResult, request: ReadRequest, timing: Timing
) -> None:
    outing.file_url = None
    settler.follow_step()
    try:
        async with asyncio.timeout(timing.waiting_s):
            await act(tab, step)
        async with asyncio.timeout(timing.reading_s * 0.9):
            # Read after every step, because the next may leave nothing to read.
            response = await read_when_ready(tab, settler, request, timing)
    except TimeoutError:
        raise timing.deadline.error("Use fewer steps, or start from a later page.") from None
    except NotAWebPageError:
        outing.file_url = tab.page.url
        raise StepError(_LEADS_TO_FILE) from None
    outing.response = response
    if outing.file_url:
        raise StepError(_LEADS_TO_FILE)


async def _look_around(tab: Tab, outing: BrowseResult, screenshot: bool) -> None:
    tab.raise_if_failed()
    if outing.failure and tab.navigation:
        return
    if outing.failure:
        outing.response = await snapshot(tab)
    if not tab.bodiless:
        outing.controls = await list_controls(tab, with_links=outing.failure is not None)
        if screenshot:
            outing.screenshot = await tab.screenshot()


def _take_notes(tab: Tab, outing: BrowseResult) -> None:
    async def on_dialog(dialog: Dialog) -> None:
        if dialog.message and len(outing.dialogs) < MAX_DIALOGS:
            outing.dialogs.append(dialog.message[:300])
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def on_download(download: Download) -> None:
        if download.url.startswith("http"):
            outing.file_url = download.url

    tab.page.on("dialog", on_dialog)
    tab.page.on("download", on_download)


def _named(error: Exception, step: Step, number: int) -> CrawlError:
    what = f"{step.verb} {step.target[:80]!r}" if step.target else step.verb
    code = error.code if isinstance(error, CrawlError) else ErrorCode.ACTION_FAILED
    return CrawlError(code, f"Step {number} ({what}) failed. {error}")
