"""Brings in what a page shows only after scrolling or a press of "load more" or "next"."""

from contextlib import suppress
from typing import Any

from crawl_mcp.browser.settle import Settler
from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, MAX_HTML_BYTES, snapshot
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.extract.pagination import LOAD_MORE_LABEL, NEXT_LABEL, PAGER_CLASS

MAX_SCROLL_ROUNDS = 15
SCREENS_PER_ROUND = 6
MAX_TRIGGER_ROUNDS = 3
# A clock or a counter changes the length of a page's text by less than this.
_MIN_GROWTH_CHARS = 5
_PAGER_PATTERNS = (NEXT_LABEL.pattern, PAGER_CLASS.pattern)


class Scroller:
    """Any method may be cut short by the call's deadline. `more_remains` is true of the page as it then is."""

    def __init__(self, tab: Tab, settler: Settler) -> None:
        self.loads = 0
        self.more_remains = False
        self.earlier_pages: list[bytes] = []
        self._tab = tab
        self._settler = settler

    async def read_virtual_lists(self) -> None:
        while self._settler.probe.may_have_virtual_list and await self._ask("scrollLists"):
            await self._settler.settle()

    async def reveal_lazy_content(self, in_margins_too: bool) -> None:
        """It costs nothing on a page that is not waiting to be scrolled."""
        if not self._settler.probe.watches_scrolling:
            return
        for _ in range(MAX_TRIGGER_ROUNDS):
            self.more_remains = bool(await self._ask("scrollToTriggers", in_margins_too))
            if not self.more_remains:
                return
            await self._settler.settle()
        self.more_remains = bool(await self._ask("hasTriggers", in_margins_too))

    async def scroll_through(self) -> None:
        """Scroll to the bottom until the page stops growing. An endless feed stops at the limit."""
        self.more_remains = True
        first_prose = self._settler.probe.prose
        for _ in range(MAX_SCROLL_ROUNDS):
            await self.read_virtual_lists()
            prose = self._settler.probe.prose
            moved = await self._ask("scrollScreens", SCREENS_PER_ROUND)
            await self._settler.settle()
            if not moved and self._settler.probe.prose <= prose:
                self.more_remains = False
                return
        # A page that is merely long has had all of its text from the start.
        self.more_remains = self._settler.probe.prose != first_prose

    async def load_more(self, max_loads: int) -> None:
        """Take up to `max_loads` more parts of a list."""
        self.more_remains = True
        await self.read_virtual_lists()
        while self.loads < max_loads and await self._load_once():
            self.loads += 1
            await self.read_virtual_lists()

    async def check_for_more(self) -> None:
        """After `load_more` has reached its limit. Only loading more tells if an endless list has more."""
        if not self.more_remains or await self._ask("hasNextPage", *_PAGER_PATTERNS):
            return
        if not await self._ask("hasLoadMore", LOAD_MORE_LABEL.pattern):
            await self._load_once()

    async def _turn_page(self) -> bool:
        """Keep this page of a pager that has no URLs, and go to the next. Returns whether it changed."""
        with suppress(DocumentGoneError):
            body = (await snapshot(self._tab, FRAME_TIMEOUT_S)).response.body
            if len(body) + sum(map(len, self.earlier_pages)) > MAX_HTML_BYTES:
                return False
            text = await self._ask("visibleText")
            self.earlier_pages.append(body)
            await self._settler.expect_change()
            await self._ask("clickNextPage", *_PAGER_PATTERNS)
            await self._settler.settle()
            if await self._ask("visibleText") != text:
                return True
            self.earlier_pages.pop()
        return False

    async def _load_once(self) -> bool:
        """Whether the page grew. If not, `more_remains` says whether the list has ended or is stuck."""
        if await self._ask("hasNextPage", *_PAGER_PATTERNS):
            return await self._turn_page()
        if self.earlier_pages:
            self.more_remains = False
            return False
        size = await self._ask("contentSize")
        await self._settler.expect_change()
        if await self._ask("clickLoadMore", LOAD_MORE_LABEL.pattern):
            await self._settler.settle()
            # The last press may remove the button and add less text than its label had.
            if await self._has_grown(size) or not await self._ask("hasLoadMore", LOAD_MORE_LABEL.pattern):
                return True
            return await self._scroll_for_more(size)
        self.more_remains = await self._scroll_for_more(size)
        return self.more_remains

    async def _scroll_for_more(self, size: Any) -> bool:
        # A list that is already at its bottom loads more only when it is scrolled there again.
        await self._ask("scrollScreens", -0.5)
        moved = True
        while moved:
            moved = await self._ask("scrollScreens", 2)
            await self._settler.settle()
            if await self._has_grown(size):
                return True
        return False

    async def _has_grown(self, before: Any) -> bool:
        now = await self._ask("contentSize")
        return bool(now and before) and (
            now["chars"] >= before["chars"] + _MIN_GROWTH_CHARS or now["keptRows"] > before["keptRows"]
        )

    async def _ask(self, method: str, *arguments: object) -> Any:
        with suppress(DocumentGoneError):
            if not self._tab.bodiless:
                return await self._tab.ask(self._tab.page.main_frame, method, *arguments)
        return None
