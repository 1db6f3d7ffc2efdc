"""Where the pages of a call go until it answers."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import Outcome
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Page

MAX_HELD_CHARS = 100_000_000

Progress = Callable[[int, int], Awaitable[None]]
"""Told how many pages are done, and how many are expected."""


async def no_progress(done: int, total: int) -> None:
    """For callers that report none."""


class ListSink:
    def __init__(
        self, expected: int, progress: Progress = no_progress, max_chars: int = MAX_HELD_CHARS
    ) -> None:
        self.pages: dict[str, Page] = {}  # by the key of their link, in the crawl's order
        self._expected = expected
        self._progress = progress
        self._max_chars = max_chars
        self._chars = 0

    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        if page:
            self.pages[outcome.link.key] = self._within_memory_budget(page.page.without_links())
            await self._progress(len(self.pages), self._expected)

    def _within_memory_budget(self, page: Page) -> Page:
        """The page without what no answer shows, or an error in its place if there is no room."""
        if not (document := page.document):
            return page
        if self._chars + len(document.markdown) > self._max_chars:
            message = (
                f"This call's pages are over the limit of {self._max_chars:,} characters together. "
                "Read this one by itself, or use background=true."
            )
            return replace(page, document=None, error=CrawlError(ErrorCode.TOO_LARGE, message))
        self._chars += len(document.markdown)
        return replace(page, document=replace(document, image=None))
