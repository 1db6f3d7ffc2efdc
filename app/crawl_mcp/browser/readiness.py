"""Decides, with no I/O, whether to keep waiting for a page, from what it shows and its open requests."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawl_mcp.browser.traffic import Kind, Pending

RICH_PROSE_CHARS = 1500


@dataclass(frozen=True, slots=True)
class WaitLimits:
    """The longest waits, in seconds. A page with no open request or timer is not waited for."""

    empty_s: float  # for a page that plainly has no content yet
    partial_s: float  # for one that has some, and may be getting more
    complete_s: float  # for a long poll, or a request to another site, from one that looks finished


USUAL = WaitLimits(empty_s=15, partial_s=4, complete_s=0.3)
ENHANCED = WaitLimits(empty_s=30, partial_s=10, complete_s=4)


@dataclass(frozen=True, slots=True)
class PageProbe:
    """What probe.js saw, summed over a page's frames."""

    prose: int = 0  # characters outside menus, links and controls
    written: int = 0  # those of them that scripts put there
    sentences: int = 0  # those of them in runs too long for a heading or a menu
    inert: bool = False  # no script on the page could change it
    loading: bool = False  # a spinner or a loading message
    empty_container: bool = False
    grew: bool = False  # more text than ever before
    parsed: bool = False
    loaded: bool = False
    scheduled: bool = False  # a timer that may bring content
    ticking: bool = False  # any timer or animation at all
    matched: bool = False  # the awaited selector
    idle: Sequence[str] = ()  # the URLs of open requests that nothing awaits, or that a polling loop made

    def with_frame(self, frame: "PageProbe") -> "PageProbe":
        return PageProbe(
            prose=self.prose + frame.prose,
            written=self.written + frame.written,
            sentences=self.sentences + frame.sentences,
            loading=self.loading or frame.loading,
            empty_container=self.empty_container or frame.empty_container,
            grew=self.grew or frame.grew,
            parsed=self.parsed,
            loaded=self.loaded,
            scheduled=self.scheduled or frame.scheduled,
            ticking=self.ticking or frame.ticking,
            matched=self.matched or frame.matched,
            idle=(*self.idle, *frame.idle),
        )


class Readiness:
    def __init__(self, probe: PageProbe, enough_chars: int, limits: WaitLimits, latency_s: float) -> None:
        self._latency_s = latency_s
        self._probe = probe
        self._limits = limits
        self._thin = probe.prose < enough_chars
        self.rich = probe.prose >= max(RICH_PROSE_CHARS, enough_chars)
        self.empty = not probe.prose or (
            self._thin and (probe.loading or (probe.empty_container and not probe.written))
        )
        self._has_placeholder = probe.empty_container or probe.loading
        self._only_menus = not self.rich and probe.sentences < enough_chars / 2  # a header and menus, so far
        self._unscripted = not self.rich and probe.written < min(enough_chars, probe.prose / 2)

    @property
    def limit_s(self) -> float:
        """The longest wait in all, however busy the page stays."""
        return self._limits.empty_s if self.empty or not self._probe.parsed else self._limits.partial_s * 2

    @property
    def horizon_s(self) -> float:
        """How far ahead a timer is still taken to be part of loading."""
        return self._limits.empty_s if self.empty else self._limits.partial_s

    def awaits_network(self, pending: Iterable[Pending], now: float, page_age_s: float) -> bool:
        if not self._probe.parsed or (not self._probe.loaded and page_age_s < self._limits.complete_s):
            return True
        return any(
            request.kind is not Kind.BACKGROUND
            and now - request.started_at < self._max_wait_s(request, page_age_s)
            for request in pending
        )

    def awaits_background(self, active: bool, page_age_s: float, quiet_s: float) -> bool:
        """Whether to wait on streams, polling and clocks, which never end and seldom bring the content."""
        probe = self._probe
        if not active:
            # IndexedDB and WebAssembly work without a request or a timer, but only briefly.
            return quiet_s < (1 if probe.loading and not self.rich else 0.2 if self.empty else 0)
        expects_more = (probe.loading and not self.rich) or (self._unscripted and probe.empty_container)
        return self.empty or (expects_more and page_age_s < self._limits.partial_s)

    def _max_wait_s(self, request: Pending, page_age_s: float) -> float:
        limits = self._limits
        if self.empty:
            return limits.empty_s
        if self.rich and request.foreign:
            # Adverts load one another without end.
            return limits.complete_s if page_age_s < limits.complete_s * 3 else 0
        expects_more = self._has_placeholder or self._unscripted or self._only_menus
        # The page asked its own site for something and will act on the answer, so it is not finished.
        awaited = not request.foreign and request.url not in self._probe.idle
        if request.kind is Kind.CODE or ((expects_more or awaited) and not self._probe.inert):
            return limits.partial_s
        # A slow or distant site needs longer before its silence means a long poll.
        return min(limits.partial_s, limits.complete_s + 3 * self._latency_s)
