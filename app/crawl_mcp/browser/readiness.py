"""Whether a page is worth waiting for: a pure decision from what it shows and what it has under way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from crawl_mcp.browser.traffic import Kind, Pending

RICH_PROSE_CHARS = 1500


@dataclass(frozen=True, slots=True)
class WaitLimits:
    """The longest waits, in seconds. None is spent unless the page has something under way."""

    lacking_s: float  # for a page that plainly has no content yet
    doubtful_s: float  # for one that has some, and may be getting more
    complete_s: float  # for a long poll, or a request to another site, from one that looks finished


USUAL = WaitLimits(lacking_s=15, doubtful_s=4, complete_s=0.3)
ENHANCED = WaitLimits(lacking_s=30, doubtful_s=10, complete_s=4)


@dataclass(frozen=True, slots=True)
class PageProbe:
    """What probe.js saw, summed over a page's frames."""

    prose: int = 0  # characters outside menus, links and controls
    written: int = 0  # those of them that scripts put there
    sentences: int = 0  # those of them in runs too long for a heading or a menu
    inert: bool = False  # no script on the page has the means to change it
    loading: bool = False  # a spinner or a loading message
    hole: bool = False  # an empty container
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
            hole=self.hole or frame.hole,
            grew=self.grew or frame.grew,
            parsed=self.parsed,
            loaded=self.loaded,
            scheduled=self.scheduled or frame.scheduled,
            ticking=self.ticking or frame.ticking,
            matched=self.matched or frame.matched,
            idle=(*self.idle, *frame.idle),
        )


class Readiness:
    def __init__(self, look: PageProbe, enough_chars: int, patience: WaitLimits, latency_s: float) -> None:
        self._latency_s = latency_s
        self._look = look
        self._patience = patience
        self._thin = look.prose < enough_chars
        self.rich = look.prose >= max(RICH_PROSE_CHARS, enough_chars)
        self.lacking = not look.prose or (self._thin and (look.loading or (look.hole and not look.written)))
        self._unfilled = look.hole or look.loading
        self._framed = not self.rich and look.sentences < enough_chars / 2  # a header and menus, so far
        self._untouched = not self.rich and look.written < min(enough_chars, look.prose / 2)

    @property
    def limit_s(self) -> float:
        """The longest wait in all, however busy the page stays."""
        return (
            self._patience.lacking_s
            if self.lacking or not self._look.parsed
            else self._patience.doubtful_s * 2
        )

    @property
    def horizon_s(self) -> float:
        """How far ahead a timer is still taken to be part of loading."""
        return self._patience.lacking_s if self.lacking else self._patience.doubtful_s

    def awaits_network(self, pending: Iterable[Pending], now: float, page_age_s: float) -> bool:
        if not self._look.parsed or (not self._look.loaded and page_age_s < self._patience.complete_s):
            return True
        return any(
            request.kind is not Kind.BACKGROUND
            and now - request.started_at < self._worth_s(request, page_age_s)
            for request in pending
        )

    def awaits_background(self, active: bool, page_age_s: float, quiet_s: float) -> bool:
        """Whether to wait on streams, polling and clocks, which never end and seldom bring the content."""
        look = self._look
        if not active:
            # Storage, WebAssembly and the like are at work unseen, but not for long.
            return quiet_s < (1 if look.loading and not self.rich else 0.2 if self.lacking else 0)
        expectant = (look.loading and not self.rich) or (self._untouched and look.hole)
        return self.lacking or (expectant and page_age_s < self._patience.doubtful_s)

    def _worth_s(self, request: Pending, page_age_s: float) -> float:
        patience = self._patience
        if self.lacking:
            return patience.lacking_s
        if self.rich and request.foreign:
            # Adverts load one another without end.
            return patience.complete_s if page_age_s < patience.complete_s * 3 else 0
        expectant = self._unfilled or self._untouched or self._framed
        # The page asked its own site for something and will act on the answer, so it is not finished.
        awaited = not request.foreign and request.url not in self._look.idle
        if request.kind is Kind.CODE or ((expectant or awaited) and not self._look.inert):
            return patience.doubtful_s
        # A slow or distant site needs longer before its silence means a long poll.
        return min(patience.doubtful_s, patience.complete_s + 3 * self._latency_s)
