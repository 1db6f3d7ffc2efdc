"""Opens a page and takes steps on it, waiting for content after each."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import Dialog, Download, Error

from crawl_mcp.browser.acting import act
from crawl_mcp.browser.pool import Pool
from crawl_mcp.browser.readiness import USUAL
from crawl_mcp.browser.reading import Timing, open_page, read_when_ready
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
_PAGE_UNAVAILABLE = (CrawlError, NotAWebPageError, DocumentGoneError, Error, TimeoutError)


async def browse(
    pool: Pool, request: ReadRequest, steps: Sequence[Step], screenshot: bool, deadline: Deadline
) -> BrowseResult:
    """Raises only if the first page cannot be had. After that, a failure is part of the result."""
    timing = Timing(deadline)
    async with open_page(pool, request, timing, load_images=screenshot) as tab:
        settler = Settler(tab, USUAL, request.min_content_length)
        result = BrowseResult(await read_when_ready(tab, settler, request, timing))
        tab.shows_text = True
        _record_events(tab, result)
        for step in steps:
            try:
                await _take_step(tab, step, settler, result, request, timing)
            except (StepError, CrawlError) as error:
                result.failure = _step_failure(error, step, result.steps_done + 1)
                break
            result.steps_done += 1
        with suppress(*_PAGE_UNAVAILABLE):
            async with asyncio.timeout(timing.reading_s * 0.9):
                await _describe_page(tab, result, screenshot)
        return result


async def _take_step(
    tab: Tab, step: Step, settler: Settler, result: BrowseResult, request: ReadRequest, timing: Timing
) -> None:
    result.file_url = None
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
        result.file_url = tab.page.url
        raise StepError(_LEADS_TO_FILE) from None
    result.response = response
    if result.file_url:
        raise StepError(_LEADS_TO_FILE)


async def _describe_page(tab: Tab, result: BrowseResult, screenshot: bool) -> None:
    tab.raise_if_failed()
    if result.failure and tab.navigation:
        return
    if result.failure:
        result.response = await snapshot(tab)
    if not tab.bodiless:
        result.controls = await list_controls(tab, with_links=result.failure is not None)
        if screenshot:
            result.screenshot = await tab.screenshot()


def _record_events(tab: Tab, result: BrowseResult) -> None:
    async def on_dialog(dialog: Dialog) -> None:
        if dialog.message and len(result.dialogs) < MAX_DIALOGS:
            result.dialogs.append(dialog.message[:300])
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def on_download(download: Download) -> None:
        if download.url.startswith("http"):
            result.file_url = download.url

    tab.page.on("dialog", on_dialog)
    tab.page.on("download", on_download)


def _step_failure(error: Exception, step: Step, number: int) -> CrawlError:
    what = f"{step.verb} {step.target[:80]!r}" if step.target else step.verb
    code = error.code if isinstance(error, CrawlError) else ErrorCode.ACTION_FAILED
    return CrawlError(code, f"Step {number} ({what}) failed. {error}")
