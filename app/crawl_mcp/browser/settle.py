"""Waits until a page's content has arrived, and no longer."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

import structlog
from playwright.async_api import Frame

from crawl_mcp.browser.readiness import MissingContent, PageProbe, Readiness, WaitLimits
from crawl_mcp.browser.snapshot import MAX_FRAMES, is_readable
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.browser.traffic import Kind
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.urls import loggable

STEP_ANSWER_S = 8

# Once a step has changed the page, a later timer is more likely to remove a message than to add content.
_HORIZON_AFTER_CHANGE_S = 1
_FRAME_TIMEOUT_S = 1
# A bot check times its visitor, so its timers are not run early.
_CHALLENGE_STATUSES = (202, 403, 429, 503)

log = structlog.get_logger()


class PageState(StrEnum):
    """What the page is being waited for. The first that applies is its state."""

    DOCUMENT = "document"  # the HTML itself is still on its way
    REQUEST = "request"  # a script or data that may bring content
    CHALLENGE = "challenge"  # a bot check's timer, which must run in real time
    TIMER = "timer"  # a timer that may bring content, and can be run early
    SELECTOR = "selector"  # `wait_for` has not matched
    BACKGROUND = "background"  # a stream, worker or poll, on a page that looks unfinished
    READY = "ready"


@dataclass(slots=True)
class _Wait:
    """What one call of `settle` remembers between probes."""

    document: int
    began_at: float  # of the current document
    active_at: float
    state: PageState | None = None
    had_content: bool = False
    # A page that had content and reloaded itself would only do so again, so its timers are ignored.
    reloads_itself: bool = False
    is_slow_site: bool = False  # it needed the longer limit, and keeps it to draw what has arrived
    requests_at_skip: int | None = None  # how many had started when a timer was last run early


@dataclass(slots=True)
class _StepTaken:
    document: int
    was_loading: bool  # a loading sign that was there before the step is not about the step
    added_text: bool = False


async def check_selector(tab: Tab, selector: str) -> None:
    if not await tab.ask(tab.page.main_frame, "isSelector", selector):
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"`wait_for` {selector[:100]!r} is not a valid CSS selector. Give one such as `#content p`.",
        )


class Settler:
    """Probes a page until it is READY twice in a row with no change between, or its time is up."""

    def __init__(self, tab: Tab, limits: WaitLimits, enough_chars: int, selector: str | None = None) -> None:
        self.probe = PageProbe()
        self._tab = tab
        self._limits = limits
        self._enough_chars = enough_chars
        self._selector = selector
        self._step: _StepTaken | None = None

    @property
    def selector_missing(self) -> bool:
        return bool(self._selector) and not self.probe.matched

    async def expect_change(self) -> None:
        """From now on, wait for whatever the next step starts, even if the page looks finished."""
        self._step = _StepTaken(self._tab.documents, self.probe.loading)
        await self._tab.expect_change()

    async def settle(self) -> None:
        tab, traffic = self._tab, self._tab.traffic
        wait = _Wait(tab.documents, began_at=time.monotonic(), active_at=time.monotonic())
        skip_ahead = False
        while not tab.bodiless:
            changed = await self._observe(wait, skip_ahead)
            previous, wait.state = wait.state, self._state(wait, changed)
            age_s = time.monotonic() - wait.began_at
            if wait.state is not previous:
                self._log("page_state", wait.state, age_s)
            if self._is_out_of_time(wait, age_s):
                self._log("page_wait_limit", wait.state, age_s)
                return
            if wait.state is previous is PageState.READY and not changed:
                return
            # Time is skipped only while no request is open, or the request's own timeout would fire first.
            skip_ahead = wait.state is PageState.TIMER and not changed
            if wait.state not in (PageState.READY, PageState.TIMER) and not changed:
                await traffic.wait_for_answer(min(0.1, 0.01 + age_s / 10))

    def missing_content(self) -> MissingContent | None:
        traffic = self._tab.traffic
        if self._tab.bodiless:
            return None
        return self._readiness().missing_content(traffic.pending.values(), traffic.failures.values())

    async def _observe(self, wait: _Wait, skip_ahead: bool) -> bool:
        """Probe the page once. Returns whether its text grew or an answer arrived meanwhile."""
        tab, traffic = self._tab, self._tab.traffic
        arrived = traffic.arrived
        polled = wait.requests_at_skip is not None and traffic.started > wait.requests_at_skip
        if skip_ahead:
            wait.requests_at_skip = traffic.started
        self.probe = await self._probe_frames(skip_ahead, polled)
        traffic.move_to_background(self.probe.shared_workers)
        if wait.document != tab.documents:
            wait.reloads_itself = tab.reloaded and wait.had_content
            wait.document, wait.began_at = tab.documents, time.monotonic()
        if self.probe.grew:
            traffic.note_progress()
            if self._step:
                self._step.added_text = True
        wait.had_content |= not (self._readiness().empty or self._may_be_challenge())
        return self.probe.grew or arrived != traffic.arrived

    def _state(self, wait: _Wait, changed: bool) -> PageState:
        tab, readiness, now = self._tab, self._readiness(), time.monotonic()
        age_s = now - wait.began_at
        active = self.probe.ticking or bool(tab.traffic.pending)
        quiet_s = 0 if changed or active else now - wait.active_at
        if tab.navigation or tab.arriving:
            state = PageState.DOCUMENT
        elif readiness.awaits_network(tab.traffic.pending.values(), now, age_s) or self._awaits_step(now):
            state = PageState.REQUEST
        elif self.probe.scheduled and (readiness.empty or not wait.reloads_itself):
            state = PageState.CHALLENGE if self._may_be_challenge() else PageState.TIMER
        else:
            wait.active_at = now - quiet_s
            if self.selector_missing:
                return PageState.SELECTOR
            connected = any(it.url not in self.probe.long_polls for it in tab.traffic.pending.values())
            in_background = readiness.awaits_background(connected, age_s, quiet_s)
            return PageState.BACKGROUND if in_background else PageState.READY
        wait.active_at = now
        return state

    def _is_out_of_time(self, wait: _Wait, age_s: float) -> bool:
        # Only the call's deadline ends the wait for half a document, or for the page that a step leads to.
        if self._tab.arriving or (self._tab.navigation and self._step):
            return False
        readiness = self._readiness()
        if age_s > self._limits.partial_s and any(map(readiness.needs, self._tab.traffic.pending.values())):
            wait.is_slow_site = True
        return age_s > (
            self._limits.empty_s if self.selector_missing or wait.is_slow_site else readiness.limit_s
        )

    def _readiness(self) -> Readiness:
        return Readiness(self.probe, self._enough_chars, self._limits, self._tab.latency_s)

    def _step_here(self) -> _StepTaken | None:
        """The last step, if it was taken in the document that is on show."""
        return self._step if self._step and self._step.document == self._tab.documents else None

    def _awaits_step(self, now: float) -> bool:
        traffic = self._tab.traffic
        return self._step_here() is not None and any(
            request.kind is not Kind.BACKGROUND
            and now - request.started_at < STEP_ANSWER_S
            # Requests to other sites count only if they began at once: later ones are adverts.
            and (
                not request.foreign
                or (request.kind is Kind.DATA and request.started_at < traffic.restarted_at + 1)
            )
            for request in traffic.pending.values()
        )

    def _horizon_s(self, readiness: Readiness) -> float:
        if self.selector_missing:
            return self._limits.empty_s
        step = self._step_here()
        if step and step.added_text and not readiness.empty and (step.was_loading or not self.probe.loading):
            return _HORIZON_AFTER_CHANGE_S
        return readiness.horizon_s

    def _may_be_challenge(self) -> bool:
        return self._tab.response is not None and self._tab.response.status in _CHALLENGE_STATUSES

    async def _probe_frames(self, skip_ahead: bool, polled: bool) -> PageProbe:
        readiness = self._readiness()
        options = {
            "skipAhead": skip_ahead,
            "polled": polled,
            "horizonMs": self._horizon_s(readiness) * 1000,
            "foreignToo": not readiness.rich,
            "selector": self._selector,
        }
        page = self._tab.page
        try:
            probe = PageProbe(**await self._tab.ask(page.main_frame, "probe", options))
        except DocumentGoneError:
            return PageProbe()
        if readiness.rich and not self.selector_missing:
            frames = [frame for frame in page.frames[1:] if not self._tab.traffic.is_foreign(frame.url)]
        else:
            frames = page.frames[1:]
        probes = (self._probe_frame(frame, options) for frame in frames[:MAX_FRAMES] if is_readable(frame))
        for inner in await asyncio.gather(*probes):
            probe = probe.with_frame(inner)
        return probe

    async def _probe_frame(self, frame: Frame, options: object) -> PageProbe:
        with suppress(DocumentGoneError, TimeoutError):
            async with asyncio.timeout(_FRAME_TIMEOUT_S):
                return PageProbe(**await self._tab.ask(frame, "probe", options) or {})
        return PageProbe()

    def _log(self, event: str, state: PageState, age_s: float) -> None:
        pending = [it for it in self._tab.traffic.pending.values() if it.kind is not Kind.BACKGROUND]
        log.debug(
            event,
            url=loggable(self._tab.page.url),
            state=state.value,
            after_ms=round(age_s * 1000),
            prose_chars=self.probe.prose,
            loading_sign=self.probe.loading,
            open_requests=len(pending),
        )
