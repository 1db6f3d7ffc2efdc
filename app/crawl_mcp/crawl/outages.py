"""Tells a host that is down from a page that is broken, and pauses the host until it is back."""

import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

import structlog

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.errors import ErrorCode
from crawl_mcp.models import Page

log = structlog.get_logger()

_FIRST_PAUSE_S = 1.0
_LONGEST_PAUSE_S = 10.0
_LONGEST_RETRY_AFTER_S = 60.0
# This many different pages that fail in a row suggest an outage, even if nothing confirms it.
_FAILURES_IN_A_ROW = 5
_HOST_FAULTS = (
    ErrorCode.DNS_FAILED,
    ErrorCode.CONNECT_FAILED,
    ErrorCode.PROXY_FAILED,
    ErrorCode.TIMEOUT,
    ErrorCode.BROKEN_RESPONSE,
    ErrorCode.INCOMPLETE_BODY,
    ErrorCode.SITE_ERROR,
)
# These say more about this server than about the page or its host.
_LOCAL_FAULTS = (ErrorCode.BUSY, ErrorCode.BROWSER_FAILED, ErrorCode.STORE_UNAVAILABLE)

Probe = Callable[[str], Coroutine[Any, Any, Page]]


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    tries: int  # of a page that fails while its host works
    outage_s: float  # how long to wait for a host whose working pages now fail too
    suspected_outage_s: float  # how long to wait for a host on which many pages fail in a row


# Someone is waiting for a call, and the HTTP client has already tried again where that is quick.
CALL_RETRIES = RetryPolicy(tries=1, outage_s=15, suspected_outage_s=0)
JOB_RETRIES = RetryPolicy(tries=3, outage_s=900, suspected_outage_s=120)


def is_host_failure(page: Page) -> bool:
    if not page.error:
        return False
    # An HTTP error with no status is that of robots.txt.
    failing = page.status is None or page.status >= 500 or page.status in (408, 429)
    return page.error.code in _HOST_FAULTS or (
        page.error.code is ErrorCode.HTTP_ERROR and failing and page.status != 999
    )


def is_transient(page: Page) -> bool:
    return is_host_failure(page) or bool(page.error and page.error.code in _LOCAL_FAULTS)


@dataclass
class HostHealth:
    name: str
    policy: RetryPolicy
    working_url: str | None = None
    reading: int = 0
    resume_at: float = 0
    # The failure that every remaining page gets, once the host has been down for too long.
    given_up: Page | None = None
    _failed_urls: set[str] = field(default_factory=set)
    _down_since: float | None = None
    _pauses: int = 0
    _probes: SingleFlight[Page] = field(default_factory=SingleFlight)

    def has_room(self, limit: int) -> bool:
        """After a pause, one page at a time tests whether the host is back."""
        return time.monotonic() >= self.resume_at and self.reading < (1 if self._pauses else limit)

    async def is_down(self, url: str, page: Page, probe: Probe) -> bool:
        """Notes the result of a read. True means that the host is paused and the page should wait for it."""
        if not is_host_failure(page):
            if page.status:
                self._note_answer(url, page)
            return False
        self._failed_urls.add(url)
        known = self.working_url
        confirmed = bool(known) and is_host_failure(
            await self._probes.run(known, lambda: probe(known or url))
        )
        if confirmed or (len(self._failed_urls) >= _FAILURES_IN_A_ROW and self.policy.suspected_outage_s):
            now = time.monotonic()
            self._down_since = self._down_since or now
            if now - self._down_since < (
                self.policy.outage_s if confirmed else self.policy.suspected_outage_s
            ):
                self._pause(page)
                return True
            # Other errors can come from one broken section, so the host's remaining pages are still asked for.
            is_unavailable = page.status in (None, 429, 503)
            self.given_up = page if confirmed or (is_unavailable and not known) else None
        self._pauses = 0
        if page.status == 429 and self.policy.tries > 1:
            self._pause(page)
        return False

    def _note_answer(self, url: str, page: Page) -> None:
        if page.document and not page.cached:
            self.working_url = url
        self._failed_urls.clear()
        self._down_since, self._pauses = None, 0

    def _pause(self, page: Page) -> None:
        now = time.monotonic()
        # Reads that were under way together fail together, and count as one failure.
        if now < self.resume_at:
            return
        asked_s = min(page.retry_after_s or 0, _LONGEST_RETRY_AFTER_S, self.policy.outage_s)
        pause_s = max(min(_FIRST_PAUSE_S * 2**self._pauses, _LONGEST_PAUSE_S), asked_s)
        self.resume_at, self._pauses = now + pause_s, self._pauses + 1
        log.debug("host_paused", host=self.name, seconds=pause_s, cause=page.error and page.error.code.value)
