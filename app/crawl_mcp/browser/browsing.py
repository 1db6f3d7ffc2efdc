"""Opens a page and takes steps on it, waiting for content after each."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from playwright.async_api import Dialog, Download, Error

from crawl_mcp.browser.acting import locate, perform
from crawl_mcp.browser.pool import Pool
from crawl_mcp.browser.readiness import USUAL
from crawl_mcp.browser.reading import Timing, open_page, read_page, wait_at_most
from crawl_mcp.browser.scrolling import Scroller
from crawl_mcp.browser.settle import Settler
from crawl_mcp.browser.steps import MAX_SCREENS, BrowseResult, Step
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.browser.targets import StepError, is_password_field, list_controls
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, NotAWebPageError
from crawl_mcp.models import ReadRequest, Response
from crawl_mcp.sessions.redaction import Redactor, is_distinctive, redact_query, redact_words
from crawl_mcp.sessions.session import Session
from crawl_mcp.urls import without_credentials

MAX_DIALOGS = 5

_ROWS_MISSING = "A long list on the page draws only the rows in view. A scroll step to the bottom reads on."
_ADVICE_TO_REPEAT = re.compile(r" Try (?:again|it without the browser)[^.]*\.$")
_PAGE_UNAVAILABLE = (CrawlError, NotAWebPageError, DocumentGoneError, Error, TimeoutError)


async def browse(
    pool: Pool,
    request: ReadRequest,
    session: Session,
    steps: Sequence[Step],
    screenshot: bool,
    deadline: Deadline,
) -> BrowseResult:
    """Raises only if the first page cannot be read. After that, a failure is part of the result."""
    timing = Timing(deadline)
    runner = None
    try:
        async with open_page(pool, request, session, timing, drawn=True, load_images=screenshot) as tab:
            settler = Settler(tab, USUAL, request.min_content_length)
            await wait_at_most(timing.waiting_s, tab, settler.settle())
            runner = _StepRunner(tab, settler, timing, await read_page(tab, settler, timing, _ROWS_MISSING))
            await runner.run(steps)
            with suppress(*_PAGE_UNAVAILABLE):
                await asyncio.wait_for(runner.describe_page(screenshot), timing.reading_s * 0.8)
    except CrawlError as error:
        if not runner:
            raise
        # Time ran out while the session was being saved. What the steps did must still be reported.
        session.save_error = error
    assert runner
    return runner.redacted_result(session.secrets())


class _StepRunner:
    """A step counts as done once it has acted, whatever happens next, so that nobody repeats a real action."""

    def __init__(self, tab: Tab, settler: Settler, timing: Timing, first_page: Response) -> None:
        self._tab = tab
        self._settler = settler
        self._timing = timing
        self._first_page = first_page
        self._result = BrowseResult(first_page)
        self._passwords: set[str] = set()
        self._other_values: set[str] = set()
        tab.shows_text = True
        tab.page.on("dialog", self._on_dialog)
        tab.page.on("download", self._on_download)

    async def run(self, steps: Sequence[Step]) -> None:
        result = self._result
        for number, step in enumerate(steps, 1):
            name = _name_of(step, number)
            if failure := await self._act(step, name):
                result.failure = failure
                return
            result.steps_done = number
            result.failure = await self._read_after(step, name)
            # A page that cannot be copied can still be acted on, and the next step may leave it.
            if result.failure and (
                result.failure.code is not ErrorCode.BROWSER_FAILED or self._tab.has_failed
            ):
                return

    async def _act(self, step: Step, name: str) -> CrawlError | None:
        tab, outcome = self._tab, "was not taken"
        self._result.file_url = None
        try:
            async with asyncio.timeout(self._timing.waiting_s):
                element = await locate(tab, step)
                if step.verb == "fill" and element:
                    is_password = await is_password_field(tab, element)
                    (self._passwords if is_password else self._other_values).add(step.text)
                await self._settler.expect_change()
                outcome = "may have been taken"
                await perform(tab, step, element)
        except StepError as error:
            return CrawlError(ErrorCode.ACTION_FAILED, f"{name} failed. {error}")
        except TimeoutError:
            return CrawlError(ErrorCode.DEADLINE, f"{name} {outcome}. {self._out_of_time()}")
        except (CrawlError, NotAWebPageError) as error:
            if outcome == "was not taken" or not tab.has_failed:
                cause = self._as_error(error)
                return CrawlError(cause.code, f"{name} failed. {cause}")
            # The page failed in answer to the step. Reading it raises the same error.
        return None

    async def _read_after(self, step: Step, name: str) -> CrawlError | None:
        """The page is read after every step, because the next may leave nothing to read."""
        tab, settler, timing = self._tab, self._settler, self._timing
        try:
            async with asyncio.timeout(timing.reading_s * 0.9):
                await wait_at_most(timing.waiting_s, tab, settler.settle())
                if step.verb == "scroll" and step.amount == MAX_SCREENS and not step.target:
                    await wait_at_most(
                        timing.waiting_s * 0.8, tab, Scroller(tab, settler).read_virtual_lists()
                    )
                self._result.response = await read_page(tab, settler, timing, _ROWS_MISSING)
            if self._result.file_url:
                raise NotAWebPageError
        except (CrawlError, NotAWebPageError, TimeoutError) as error:
            cause = self._as_error(error)
            advice = _ADVICE_TO_REPEAT.sub("", cause.message)
            return CrawlError(
                cause.code,
                f"{name} was done, so do not repeat it, but its result could not be read: "
                f"the page shown is from before it. {advice}",
            )
        return None

    def _as_error(self, error: Exception) -> CrawlError:
        if isinstance(error, NotAWebPageError):
            self._result.file_url = self._result.file_url or self._tab.page.url
            return CrawlError(
                ErrorCode.UNSUPPORTED_CONTENT,
                "It leads to a file, not a web page. Read `file_url` with crawl_single.",
            )
        return error if isinstance(error, CrawlError) else self._out_of_time()

    def _out_of_time(self) -> CrawlError:
        return self._timing.deadline.error("Use fewer steps, or go on from here with keep_session.")

    async def describe_page(self, screenshot: bool) -> None:
        tab, result = self._tab, self._result
        tab.raise_if_failed()
        if result.failure and tab.navigation:
            return
        if result.failure and result.failure.code is ErrorCode.ACTION_FAILED:
            result.response = await read_page(tab, self._settler, self._timing, _ROWS_MISSING)
        if not tab.bodiless:
            result.controls = await list_controls(tab, with_links=result.failure is not None)
            if screenshot:
                result.screenshot = await tab.screenshot()

    def redacted_result(self, cookies: set[str]) -> BrowseResult:
        result, passwords = self._result, self._passwords
        first_page = self._first_page.body.decode()
        redactor = Redactor(cookies | {typed for typed in passwords if is_distinctive(typed, first_page)})
        # A password such as "admin" may be the user's name or a word of the site, which says nothing secret.
        words = {
            typed
            for typed in passwords - self._other_values
            if redact_words(first_page, [typed]) == first_page
        }

        def redact(text: str) -> str:
            return redact_words(redactor.text(text), words)

        response = replace(result.response, url=redact_query(result.response.url, passwords))
        if words:
            response = replace(response, body=redact_words(response.body.decode(), words).encode())
        return replace(
            result,
            response=redactor.response(response),
            controls=list(map(redact, result.controls)),
            dialogs=list(map(redact, result.dialogs)),
            file_url=result.file_url and redactor.text(redact_query(result.file_url, passwords)),
        )

    async def _on_dialog(self, dialog: Dialog) -> None:
        if dialog.message and len(self._result.dialogs) < MAX_DIALOGS:
            self._result.dialogs.append(dialog.message[:300])
        with suppress(Error):
            await dialog.accept(dialog.default_value)

    def _on_download(self, download: Download) -> None:
        if download.url.startswith("http"):
            self._result.file_url = download.url


def _name_of(step: Step, number: int) -> str:
    target = without_credentials(step.target) if step.verb == "goto" and step.target else step.target
    return f"Step {number} ({step.verb} {target[:80]!r})" if target else f"Step {number} ({step.verb})"
