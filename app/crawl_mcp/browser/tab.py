"""One guarded page in a context of its own."""

import asyncio
import json
import os
import time
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from playwright.async_api import Browser, CDPSession, Error, Frame, Page, Request, Response

from crawl_mcp.browser import failures, screen
from crawl_mcp.browser.intercept import Interceptor
from crawl_mcp.browser.page_scripts import EXPORTS, INIT_SCRIPT
from crawl_mcp.browser.series import on_page_request
from crawl_mcp.browser.traffic import Traffic
from crawl_mcp.browser.user_agent import user_agent_override
from crawl_mcp.errors import NotAWebPageError
from crawl_mcp.models import HTML_TYPES, media_type_of
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.guard_proxy import GuardProxy

MAX_DOCUMENTS = 20
FROZEN_AFTER_S = 15

T = TypeVar("T")


class DocumentGoneError(Exception):
    """The frame moved on to another document before it answered."""


class Tab:
    def __init__(self, page: Page, session: CDPSession, proxy: GuardProxy) -> None:
        self.page = page
        self.traffic = Traffic(page)
        self._forget_visit()
        self._session = session
        self._proxy = proxy
        self._interceptor = Interceptor(session)
        self._first_page_scripts: list[dict[str, Any]] = []
        self._next_response: Response | None = None
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", self._on_request_finished)
        page.on("requestfailed", self._on_request_failed)
        page.on("framenavigated", self._on_navigated)
        page.on("crash", lambda _: self._fail(failures.page_crashed()))
        page.on("close", lambda _: self._fail(failures.browser_stopped()))
        page.on("popup", _close_popup)
        # Unlike Playwright's events, this leaves out what the cache or the interceptor answers.
        session.on("Network.requestWillBeSentExtraInfo", lambda _: self._on_sent and self._on_sent())

    def _forget_visit(self) -> None:
        self.response: Response | None = None  # of the document on show
        self.documents = 0
        self.latency_s = 0.0  # how long the site took to start sending the first document
        self.reloaded = False  # the document on show replaced one from the same URL
        self.navigation: Request | None = None  # for the next document, while it is on its way
        self.bodiless = False  # the answer had a status but nothing to show
        self.arriving = False  # the document on show has not come to its end
        self.shows_text = False  # JSON and plain text count as pages, as when a form answers with them
        self._last_document = MAX_DOCUMENTS
        self._on_sent: Callable[[], None] | None = None

    @classmethod
    async def open(cls, browser: Browser, dialer: Dialer, user_agent: str) -> Self:
        proxy = GuardProxy(dialer)
        try:
            context = await browser.new_context(
                proxy={"server": await proxy.start(), "bypass": "<-loopback>"},
                viewport={"width": screen.WIDTH, "height": screen.HEIGHT},
                accept_downloads=False,
                service_workers="block",
            )
            await context.add_init_script(INIT_SCRIPT)
            page = await context.new_page()
            tab = cls(page, await context.new_cdp_session(page), proxy)
            override = user_agent_override(user_agent, browser.version)
            naming = tab._session.send("Emulation.setUserAgentOverride", override)
            sizing = tab._session.send("Emulation.setDeviceMetricsOverride", screen.UNDRAWN)
            await tab.unless_failed(asyncio.gather(tab._interceptor.enable(), naming, sizing))
        except BaseException:
            await proxy.aclose()
            raise
        return tab

    async def aclose(self) -> None:
        try:
            await self.page.context.close()
        finally:
            await self._proxy.aclose()

    async def clear(self) -> None:
        """Ready for another page of the same origin, which finds nothing of this one but the HTTP cache."""
        origin = await self.ask(self.page.main_frame, "dismantle")
        # Going to a blank page costs half as much as a real one. Only a page that may yet run a script needs it.
        if self.traffic.pending or self.navigation:
            await self._go_blank()
            await self.run_before_first_page("if (window === top) window.name = '', sessionStorage.clear()")
        send = self._session.send
        storage = {"origin": origin, "storageTypes": "local_storage,indexeddb,cache_storage,file_systems"}
        await self.unless_failed(
            asyncio.gather(send("Storage.clearDataForOrigin", storage), send("Network.clearBrowserCookies"))
        )
        self.traffic.forget(keep=None)
        self.traffic.slowest_answer_ms = 0
        self._proxy.reset()
        self._forget_visit()

    async def _go_blank(self) -> None:
        await self.unless_failed(self.page.goto("about:blank", wait_until="commit"))

    async def check(self) -> None:
        """Raise unless the tab still answers."""
        await self.call("0")

    async def visit(self, url: str, headers: Mapping[str, str], *, drawn: bool, load_images: bool) -> None:
        """Open the tab's first page. `headers` go to that page's origin only. Clicks need it `drawn`."""
        try:
            if drawn:
                await self.unless_failed(
                    self._session.send("Emulation.setDeviceMetricsOverride", screen.DRAWN)
                )
            await self.unless_failed(self._interceptor.configure(url, headers, load_images))
            if on_sent := on_page_request.get():
                self._on_sent = on_sent
                await self.unless_failed(self._session.send("Network.enable"))
            # A move to a fragment of the last page would load nothing.
            if "#" in url and self.page.url != "about:blank":
                await self._go_blank()
            await self.go_to(url)
            while self._first_page_scripts:
                script = self._first_page_scripts.pop()
                await self.unless_failed(
                    self._session.send("Page.removeScriptToEvaluateOnNewDocument", script)
                )
        except Error as error:
            raise failures.browser_stopped() from error

    async def run_before_first_page(self, source: str) -> None:
        await self.unless_failed(self._session.send("Page.enable"))
        adding = self._session.send("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        self._first_page_scripts.append(await self.unless_failed(adding))

    async def go_to(self, url: str) -> None:
        """Return as soon as the document begins to arrive."""
        try:
            asked_at = time.monotonic()
            await self.unless_failed(self.page.goto(url, wait_until="commit", timeout=0))
            self.latency_s = time.monotonic() - asked_at
        except Error as error:
            # The event that says what went wrong may come just after.
            await asyncio.wait([self._failure], timeout=0.25)
            if not self.bodiless:
                self.raise_if_failed()
                if "Download is starting" in error.message:
                    raise NotAWebPageError from None
                if "net::ERR_" not in error.message:
                    raise failures.browser_stopped() from error
                raise failures.navigation_error(url, error.message, self._proxy) from error

    async def expect_change(self) -> None:
        """A step is about to be taken: what the page does next is judged afresh."""
        self._last_document = self.documents + MAX_DOCUMENTS
        self.traffic.restart()
        with suppress(DocumentGoneError):
            await self.ask(self.page.main_frame, "restart")

    async def screenshot(self) -> bytes:
        """The window as a PNG. Unlike `page.screenshot`, this does not wait for fonts that never come."""
        await self.ask(self.page.main_frame, "drawn")
        reply = await self.unless_failed(self._session.send("Page.captureScreenshot"), may_freeze=True)
        return b64decode(reply["data"])

    async def ask(self, frame: Frame, method: str, *arguments: object) -> Any:
        """Call a function of our scripts in a frame."""
        expression = f"{EXPORTS}.{method}(...{json.dumps(arguments)})"
        if frame is self.page.main_frame:
            return await self.call(expression)
        try:
            return await self.unless_failed(frame.evaluate(expression))
        except Error as error:
            raise DocumentGoneError from error

    async def call(self, expression: str) -> Any:
        """Evaluate in the main frame. Unlike `page.evaluate`, this injects nothing first."""
        command = {"expression": expression, "awaitPromise": True, "returnByValue": True}
        try:
            reply = await self.unless_failed(self._session.send("Runtime.evaluate", command), may_freeze=True)
        except Error as error:
            self.raise_if_failed()
            raise DocumentGoneError from error
        if "exceptionDetails" in reply:
            raise failures.page_unreadable()
        return reply["result"].get("value")

    @property
    def has_failed(self) -> bool:
        return self._failure.done()

    def raise_if_failed(self) -> None:
        if self._failure.done():
            raise self._failure.result()

    async def unless_failed(self, work: Awaitable[T], may_freeze: bool = False) -> T:
        """Playwright leaves some calls unanswered for good when a page crashes or spins."""
        task = asyncio.ensure_future(work)
        watched: list[asyncio.Future[Any]] = [task, self._failure]
        try:
            while not task.done():
                documents = self.documents
                await asyncio.wait(watched, timeout=_frozen_after_s(), return_when=asyncio.FIRST_COMPLETED)
                # Chromium also holds calls back while the next document is on its way.
                if may_freeze and not (task.done() or self.navigation) and documents == self.documents:
                    self._fail(failures.page_frozen())
                self.raise_if_failed()
            return task.result()
        except Error as error:
            # A driver that dies sends no event to say so.
            if "browser has been closed" in error.message:
                self._fail(failures.browser_stopped())
            raise
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()

    def _fail(self, error: Exception) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    def _on_request(self, request: Request) -> None:
        self.traffic.note_request(request)
        # A popup's first request has no frame yet.
        with suppress(Error):
            if request.is_navigation_request() and request.frame is self.page.main_frame:
                self.navigation, self._next_response = request, None

    def _on_response(self, response: Response) -> None:
        self.traffic.note_response(response)
        if response.request is self.navigation:
            self._next_response = response

    def _on_navigated(self, frame: Frame) -> None:
        if frame is not self.page.main_frame or not (response := self._next_response):
            return
        self.reloaded = self.response is not None and self.response.url == response.url
        self.response, self.navigation, self._next_response = response, None, None
        self.documents += 1
        self.bodiless = False
        self.arriving = response.request in self.traffic.pending
        self.traffic.forget(keep=response.request)
        media_type = media_type_of(response.headers)
        if self.documents > self._last_document:
            self._fail(failures.too_many_redirects())
        elif response.ok and media_type and not self._can_show(media_type):
            self._fail(NotAWebPageError())

    def _can_show(self, media_type: str) -> bool:
        textual = media_type == "text/plain" or media_type.endswith("json")
        return media_type in HTML_TYPES or (textual and self.shows_text)

    def _on_request_finished(self, request: Request) -> None:
        self.traffic.note_end(request)
        if self.response and request is self.response.request:
            self.arriving = False

    def _on_request_failed(self, request: Request) -> None:
        failure = request.failure or ""
        aborted = "ERR_ABORTED" in failure
        self._on_request_finished(request)
        if request is self.navigation:
            response, self.navigation, self._next_response = self._next_response, None, None
            if aborted and self.response:
                return  # a download or a cancelled move leaves the page as it was
            if response and (response.status >= 400 or response.status in (204, 205)):
                self.response, self.bodiless = response, True
                return
        elif not self.response or request is not self.response.request:
            return
        elif not aborted and not self._proxy.exhausted:
            self._fail(failures.broke_off())
        if not aborted:
            self._fail(
                self._interceptor.refusal or failures.navigation_error(request.url, failure, self._proxy)
            )


def _frozen_after_s() -> float:
    """On a busy machine a heavy page gets only a share of a core, and must not be taken for one that spins."""
    load = os.getloadavg()[0] if hasattr(os, "getloadavg") else 0
    return FROZEN_AFTER_S * max(1, load / (os.cpu_count() or 1))


async def _close_popup(popup: Page) -> None:
    with suppress(Error):
        await popup.close()
