"""Waiting for a page's content, and no longer."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Frame

from crawl_mcp.browser.readiness import PageProbe, Readiness, WaitLimits
from crawl_mcp.browser.snapshot import MAX_FRAMES, is_readable
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.browser.traffic import Kind
from crawl_mcp.errors import CrawlError, ErrorCode

MAX_SCROLL_ROUNDS = 15
SCREENS_PER_ROUND = 6
STEP_ANSWER_S = 8

# Once a step has changed the page, a later timer is more likely to take a message away than to bring one.
_CHANGED_HORIZON_S = 1
_FRAME_TIMEOUT_S = 1
# A bot check times its visitor, so its timers are left to run at their own pace.
_CHALLENGE_STATUSES = (202, 403, 429, 503)


async def check_selector(tab: Tab, selector: str) -> None:
    if not await tab.ask(tab.page.main_frame, "isSelector", selector):
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"`wait_for` {selector[:100]!r} is not a valid CSS selector. Give one such as `#content p`.",
        )


class Settler:
    """Looks at a page again and again until nothing that it has under way is worth waiting for."""

    def __init__(
        self, tab: Tab, patience: WaitLimits, enough_chars: int, selector: str | None = None
    ) -> None:
        self.look = PageProbe()
        self._tab = tab
        self._patience = patience
        self._enough_chars = enough_chars
        self._selector = selector
        self._stepped_in: int | None = None  # the document in which a step was last taken
        self._step_showed = False
        self._was_loading = False  # before the step, so the sign is not about the step

    @property
    def selector_missing(self) -> bool:
        return bool(self._selector) and not self.look.matched

    def follow_step(self) -> None:
        """From now on, what the next step sets going is waited for, though the page looks finished."""
        self._stepped_in, self._step_showed = self._tab.documents, False
        self._was_loading = self.look.loading

    async def settle(self) -> None:
        tab, traffic = self._tab, self._tab.traffic
        began_at = active_at = time.monotonic()
        documents, started_before_hurry = tab.documents, None
        hurry = was_calm = had_content = reloading = False
        while not tab.bodiless:
            arrived = traffic.arrived
            polled = started_before_hurry is not None and traffic.started > started_before_hurry
            if hurry:
                started_before_hurry = traffic.started
            self.look = look = await self._look(hurry, polled)
            now = time.monotonic()
            if documents != tab.documents:
                reloading = tab.reloaded and had_content
                documents, began_at = tab.documents, now
            if look.grew:
                traffic.note_progress()
                self._step_showed = True
            age_s, readiness = now - began_at, self._readiness()
            had_content = had_content or not (readiness.lacking or self._may_be_timed())
            limit_s = self._patience.lacking_s if self.selector_missing else readiness.limit_s
            # Half a document is no use, and nor is the page that a step is leaving.
            if age_s > limit_s and not (tab.arriving or (tab.navigation and self._stepped_in)):
                return

            changed = look.grew or arrived != traffic.arrived
            fetching = bool(tab.navigation) or readiness.awaits_network(traffic.pending.values(), now, age_s)
            fetching = fetching or tab.arriving or self._awaits_answer_to_step(now)
            # A page that has content and has reloaded itself would only do so again.
            scheduled = look.scheduled and (readiness.lacking or not reloading)
            active = look.ticking or bool(traffic.pending)
            if changed or fetching or scheduled or active:
                active_at = now
            expecting = self.selector_missing or readiness.awaits_background(active, age_s, now - active_at)
            # Time is skipped only while nothing is on its way, or a request's own timeout would beat it.
            hurry = scheduled and not (changed or fetching or self._may_be_timed())
            calm = not (fetching or scheduled or expecting)
            if calm and was_calm and not changed:
                return
            was_calm = calm
            if not (calm or hurry or changed):
                await traffic.wait_for_answer(min(0.1, 0.01 + age_s / 10))

    async def scroll_through(self) -> None:
        """Bring lazy content in. An endless feed stops at the limit."""
        for _ in range(MAX_SCROLL_ROUNDS):
            if self._tab.bodiless:
                return
            prose = self.look.prose
            moved = False
            with suppress(DocumentGoneError):
                moved = await self._tab.ask(self._tab.page.main_frame, "scrollOn", SCREENS_PER_ROUND)
            await self.settle()
            if not moved and self.look.prose <= prose:
                return

    def _readiness(self) -> Readiness:
        return Readiness(self.look, self._enough_chars, self._patience, self._tab.latency_s)

    def _awaits_answer_to_step(self, now: float) -> bool:
        traffic = self._tab.traffic
        return self._stepped_in == self._tab.documents and any(
            request.kind is not Kind.BACKGROUND
            and now - request.started_at < STEP_ANSWER_S
            # Other sites' requests count only if they came at once: the rest are adverts.
            and (
                not request.foreign
                or (request.kind is Kind.DATA and request.started_at < traffic.restarted_at + 1)
            )
            for request in traffic.pending.values()
        )

    def _horizon_s(self, readiness: Readiness) -> float:
        if self.selector_missing:
            return self._patience.lacking_s
        answered = self._stepped_in == self._tab.documents and self._step_showed
        if answered and not readiness.lacking and (self._was_loading or not self.look.loading):
            return _CHANGED_HORIZON_S
        return readiness.horizon_s

    def _may_be_timed(self) -> bool:
        return self._tab.response is not None and self._tab.response.status in _CHALLENGE_STATUSES

    async def _look(self, hurry: bool, polled: bool) -> PageProbe:
        readiness = self._readiness()
        options = {
            "hurry": hurry,
            "polled": polled,
            "horizonMs": self._horizon_s(readiness) * 1000,
            "foreignToo": not readiness.rich,
            "selector": self._selector,
        }
        page = self._tab.page
        try:
            look = PageProbe(**await self._tab.ask(page.main_frame, "probe", options))
        except DocumentGoneError:
            return PageProbe()
        if readiness.rich and not self.selector_missing:
            frames = [frame for frame in page.frames[1:] if not self._tab.traffic.is_foreign(frame.url)]
        else:
            frames = page.frames[1:]
        looks = (self._look_into(frame, options) for frame in frames[:MAX_FRAMES] if is_readable(frame))
        for inner in await asyncio.gather(*looks):
            look = look.with_frame(inner)
        return look

    async def _look_into(self, frame: Frame, options: object) -> PageProbe:
        with suppress(DocumentGoneError, TimeoutError):
            async with asyncio.timeout(_FRAME_TIMEOUT_S):
                return PageProbe(**await self._tab.ask(frame, "probe", options) or {})
        return PageProbe()
