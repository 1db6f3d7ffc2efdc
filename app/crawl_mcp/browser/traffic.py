"""What a page has asked the network for and is still waiting on."""

import asyncio
import re
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from urllib.parse import urlsplit

from playwright.async_api import Page, Request, Response, WebSocket, Worker

from crawl_mcp.urls import registrable_domain

_CODE = ("document", "script", "stylesheet")
_DATA = ("fetch", "xhr")
# The customary names of endpoints that collect analytics or serve long polls.
_BACKGROUND_PATH = re.compile(
    r"(?<![a-z])(?:(?:long-?)?poll(?:ing)?|comet|subscribe|socket\.io|sockjs|signalr|heartbeat|keep-?alive"
    r"|ping|beacon|collect|telemetry)(?![a-z])",
    re.IGNORECASE,
)


class Kind(Enum):
    CODE = auto()  # always ends, and nothing runs until it does
    DATA = auto()  # content on its way, or a long poll: they look the same
    BACKGROUND = auto()  # streams, workers, polling and reporting


@dataclass(frozen=True, slots=True)
class Pending:
    url: str
    kind: Kind
    foreign: bool
    started_at: float


@dataclass(frozen=True, slots=True)
class Failure:
    status: int | None  # None if no answer came
    foreign: bool

    @property
    def is_outage(self) -> bool:
        """Working pages get 401 and 404 from their own sites all the time, but not these."""
        return self.status is None or self.status == 429 or self.status >= 500


class Traffic:
    """The tab passes on each request's events, as a second Playwright listener would cost more."""

    def __init__(self, page: Page) -> None:
        self.pending: dict[object, Pending] = {}
        self.failures: dict[str, Failure] = {}  # by endpoint, until a retry succeeds
        self.started = 0  # requests so far
        self.arrived = 0  # answers so far that may have brought content
        self.restarted_at = 0.0
        self.slowest_answer_ms = 0.0  # from a request's sending to the first byte of its answer
        self._page = page
        self._answered = asyncio.Event()
        self._fetched: set[str] = set()
        self._calls_without_text: Counter[str] = Counter()
        page.on("websocket", self._on_channel)
        page.on("worker", self._on_channel)

    async def wait_for_answer(self, timeout_s: float) -> None:
        self._answered.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                await self._answered.wait()

    def is_foreign(self, url: str) -> bool:
        return url.startswith(("http", "ws")) and _domain(url) != _domain(self._page.url)

    def note_progress(self) -> None:
        """The page's text grew, so asking one endpoint over and over was not idle polling."""
        self._calls_without_text.clear()

    def move_to_background(self, urls: Collection[str]) -> None:
        for key, request in self.pending.items():
            if request.url in urls:
                self.pending[key] = replace(request, kind=Kind.BACKGROUND)

    def restart(self) -> None:
        """Before a step: open requests no longer count, and a repeated request is no longer taken for polling."""
        self.pending = {key: replace(request, kind=Kind.BACKGROUND) for key, request in self.pending.items()}
        self.restarted_at = time.monotonic()
        self.failures.clear()
        self._fetched.clear()
        self._calls_without_text.clear()

    def forget(self, keep: Request | None) -> None:
        """A new document has replaced the one that made these requests."""
        self.pending = {key: value for key, value in self.pending.items() if key is keep}
        self.failures.clear()
        self._fetched.clear()
        self._calls_without_text.clear()

    def note_request(self, request: Request) -> None:
        if request.resource_type in _CODE:
            self._add(request, request.url, Kind.CODE)
        elif request.resource_type in _DATA:
            self._add(request, request.url, Kind.BACKGROUND if self._is_routine(request) else Kind.DATA)
        elif request.resource_type == "eventsource":
            self._add(request, request.url, Kind.BACKGROUND)

    def _on_channel(self, channel: WebSocket | Worker) -> None:
        self._add(channel, channel.url, Kind.BACKGROUND)
        channel.on("close", self._on_channel_closed)

    def _on_channel_closed(self, channel: WebSocket | Worker) -> None:
        self.pending.pop(channel, None)

    def _add(self, key: object, url: str, kind: Kind) -> None:
        self.started += 1
        self.pending[key] = Pending(url, kind, self.is_foreign(url), time.monotonic())

    def note_response(self, response: Response) -> None:
        timing = response.request.timing
        if timing["requestStart"] >= 0:
            self.slowest_answer_ms = max(
                self.slowest_answer_ms, timing["responseStart"] - timing["requestStart"]
            )
        if response.status < 400:
            self.failures.pop(_endpoint(response.request), None)
        else:
            self._note_failure(response.request, response.status)

    def _note_failure(self, request: Request, status: int | None) -> None:
        if (pending := self.pending.get(request)) and pending.kind is Kind.DATA:
            self.failures[_endpoint(request)] = Failure(status, pending.foreign)

    def note_end(self, request: Request) -> None:
        # A page aborts the requests that it no longer needs.
        if request.failure and "ERR_ABORTED" not in request.failure:
            self._note_failure(request, None)
        ended = self.pending.pop(request, None)
        if ended and ended.kind is not Kind.BACKGROUND:
            self.arrived += 1
            self._answered.set()
        if ended and ended.kind is Kind.DATA:
            self._calls_without_text[_endpoint(request)] += 1
            if request.method == "GET" and _endpoint(request) not in self.failures:
                self._fetched.add(request.url)

    def _is_routine(self, request: Request) -> bool:
        endpoint = _endpoint(request)
        return (
            request.url in self._fetched
            or self._calls_without_text[endpoint] >= 4
            or _BACKGROUND_PATH.search(urlsplit(endpoint).path) is not None
        )


def _endpoint(request: Request) -> str:
    return request.url.partition("?")[0]


def _domain(url: str) -> str:
    return registrable_domain(urlsplit(url).hostname or "")
