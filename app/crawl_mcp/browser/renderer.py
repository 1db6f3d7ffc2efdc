"""The browser as the rest of the server sees it. Importing this does not import Playwright."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from crawl_mcp.browser.locate import HOW_TO_GET_ONE, find_chromium
from crawl_mcp.browser.state import BrowserState
from crawl_mcp.browser.steps import BrowseResult, Step
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import ReadRequest, Response
from crawl_mcp.net.dial import Dialer
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.settings import Settings

if TYPE_CHECKING:
    from crawl_mcp.browser.pool import Pool


class Renderer:
    def __init__(self, settings: Settings, dialer: Dialer, sessions: Sessions) -> None:
        self._sessions = sessions
        self._settings = settings
        self._dialer = dialer
        self._executable = settings.browser
        self._pool: Pool | None = None
        self._closed = False

    def problem(self) -> str | None:
        """Why no browser can be used, if none can. Launches nothing."""
        if self._executable == "off":
            return "The browser is turned off. The server's operator can unset CRAWL_MCP_BROWSER to use one."
        # Looked for again each time, so that one installed meanwhile needs no restart.
        self._executable = self._executable or find_chromium()
        return None if self._executable else f"No browser is installed. {HOW_TO_GET_ONE}"

    def state(self) -> BrowserState:
        return self._pool.state() if self._pool else BrowserState()

    async def render(self, request: ReadRequest, deadline: Deadline) -> Response:
        """The page after its scripts have run. Raises NotAWebPageError for what plain HTTP should read."""
        pool = await self._pool_for(request)
        from crawl_mcp.browser.reading import read

        async with self._sessions.open(request.session) as session:
            return await read(pool, request, session, deadline)

    async def browse(
        self, request: ReadRequest, steps: Sequence[Step], screenshot: bool, deadline: Deadline
    ) -> BrowseResult:
        pool = await self._pool_for(request)
        from crawl_mcp.browser.browsing import browse

        async with self._sessions.open(request.session) as session:
            result = await browse(pool, request, session, steps, screenshot, deadline)
        result.session_error = session.save_error
        return result

    async def aclose(self) -> None:
        self._closed = True
        if self._pool:
            await self._pool.aclose()

    async def _pool_for(self, request: ReadRequest) -> "Pool":
        if not request.url.lower().startswith(("http://", "https://")):
            raise CrawlError(ErrorCode.INVALID_URL, "Only http and https URLs can be read.")
        if not self._pool:
            if problem := self.problem():
                raise CrawlError(ErrorCode.BROWSER_UNAVAILABLE, problem)
            await asyncio.to_thread(import_module, "crawl_mcp.browser.reading")
        if self._closed:
            raise CrawlError(ErrorCode.BROWSER_UNAVAILABLE, "The server is shutting down. Try again.")
        from crawl_mcp.browser.pool import Pool

        assert self._executable
        self._pool = self._pool or Pool(self._executable, self._settings, self._dialer)
        return self._pool
