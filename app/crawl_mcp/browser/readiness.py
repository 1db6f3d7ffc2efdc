"""Decides, with no I/O, whether to keep waiting for a page, from what it shows and its open requests."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from crawl_mcp.browser.traffic import Failure, Kind, Pending

RICH_PROSE_CHARS = 1500
# Up to this much text beside the headings may be a subtitle or an error message, with no content yet.
_MAX_CAPTION_CHARS = 80
# A long poll that has something to tell a new visitor is answered within this time.
_FIRST_POLL_S = 1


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
    headings: int = 0  # those of them in headings
    labels: int = 0  # characters in links and controls outside menus, as in a listing
    inert: bool = False  # no script on the page could change it
    loading: bool = False  # a spinner, or any text that may mean loading
    loading_message: bool = False  # text that can mean nothing else
    mentions_consent: bool = False
    sign_in: bool = False  # a password field
    empty_container: bool = False
    grew: bool = False  # more text than ever before
    parsed: bool = False
    loaded: bool = False
    scheduled: bool = False  # a timer that may bring content
    ticking: bool = False  # any timer or animation at all
    matched: bool = False  # the awaited selector
    idle: Sequence[str] = ()  # the URLs of open requests that nothing awaits, or that a polling loop made
    long_polls: Sequence[str] = ()  # those of them whose answer only leads to the same request again
    may_have_virtual_list: bool = False
    watches_scrolling: bool = False  # it asks to be told when an element comes into view
    shared_workers: Sequence[str] = ()  # the URLs of their scripts

    def with_frame(self, frame: "PageProbe") -> "PageProbe":
        return replace(
            self,
            prose=self.prose + frame.prose,
            written=self.written + frame.written,
            sentences=self.sentences + frame.sentences,
            headings=self.headings + frame.headings,
            labels=self.labels + frame.labels,
            loading=self.loading or frame.loading,
            loading_message=self.loading_message or frame.loading_message,
            mentions_consent=self.mentions_consent or frame.mentions_consent,
            sign_in=self.sign_in or frame.sign_in,
            empty_container=self.empty_container or frame.empty_container,
            grew=self.grew or frame.grew,
            scheduled=self.scheduled or frame.scheduled,
            ticking=self.ticking or frame.ticking,
            matched=self.matched or frame.matched,
            idle=(*self.idle, *frame.idle),
            inert=False,
            long_polls=(*self.long_polls, *frame.long_polls),
            shared_workers=(*self.shared_workers, *frame.shared_workers),
        )


@dataclass(frozen=True, slots=True)
class MissingContent:
    sentence: str
    is_essential: bool  # the page has little else, so the read may be a failure


class Readiness:
    def __init__(self, probe: PageProbe, enough_chars: int, limits: WaitLimits, latency_s: float) -> None:
        self._latency_s = latency_s
        self._probe = probe
        self._limits = limits
        thin = probe.prose < enough_chars
        self.rich = probe.prose >= max(RICH_PROSE_CHARS, enough_chars)
        self.empty = not probe.prose or (
            thin and (probe.loading or (probe.empty_container and not probe.written))
        )
        self._is_bare = (
            probe.prose - probe.headings + probe.labels <= _MAX_CAPTION_CHARS and not probe.sign_in
        )
        self._only_headings = self._is_bare and thin and probe.prose == probe.headings
        self._says_loading = probe.loading_message and not self.rich
        only_menus = not self.rich and probe.sentences < enough_chars / 2
        unscripted = not self.rich and probe.written < min(enough_chars, probe.prose / 2)
        self._awaits_script = (probe.loading and not self.rich) or (unscripted and probe.empty_container)
        is_sparse = (thin or only_menus) and probe.labels < RICH_PROSE_CHARS
        self._looks_unfinished = is_sparse or probe.loading_message or self._awaits_script
        self._may_get_more = only_menus or unscripted or probe.loading or probe.empty_container

    @property
    def limit_s(self) -> float:
        """The longest wait in all, however busy the page stays."""
        if self.empty or self._says_loading or not self._probe.parsed:
            return self._limits.empty_s
        return self._limits.partial_s * 2

    @property
    def horizon_s(self) -> float:
        """How far ahead a timer is still taken to be part of loading."""
        return self._limits.empty_s if self.empty or self._says_loading else self._limits.partial_s

    def awaits_network(self, pending: Iterable[Pending], now: float, page_age_s: float) -> bool:
        if not self._probe.parsed or (not self._probe.loaded and page_age_s < self._limits.complete_s):
            return True
        return any(
            request.kind is not Kind.BACKGROUND
            and now - request.started_at < self._max_wait_s(request, page_age_s)
            for request in pending
        )

    def awaits_background(self, has_connection: bool, page_age_s: float, quiet_s: float) -> bool:
        """Whether to wait on streams, polling and clocks, which never end and seldom bring the content."""
        if not (has_connection or self._probe.ticking):
            # IndexedDB and WebAssembly work without a request or a timer, but only briefly.
            return quiet_s < (1 if self._probe.loading and not self.rich else 0.2 if self.empty else 0)
        if self.empty or (self._says_loading and has_connection):
            return True
        return self._awaits_script and page_age_s < self._limits.partial_s

    def needs(self, request: Pending) -> bool:
        """Whether the page is plainly unfinished without the answer to this request."""
        if request.foreign:
            return self._is_awaited(request) and (self._says_loading or self._only_headings)
        return self._is_awaited(request) and self._looks_unfinished

    def missing_content(
        self, pending: Collection[Pending], failures: Collection[Failure]
    ) -> MissingContent | None:
        """What the page lacks, now that the wait is over."""
        probe = self._probe
        has_gap = self._only_headings or probe.loading_message
        failed = [
            failure
            for failure in failures
            if (has_gap and not (failure.foreign and self.rich))
            or (failure.is_outage and not failure.foreign and (not self.rich or self._may_get_more))
        ]
        if probe.inert:
            return None
        if failed:
            status = next((failure.status for failure in failed if failure.is_outage), failed[0].status)
            cause = f"was answered with HTTP {status}" if status else "failed"
            sentence = f"The page's own request for its content {cause}"
        elif any(self.needs(request) or self._may_fill_container(request) for request in pending):
            sentence = "The page's own request for its content was not answered in time"
        elif probe.loading_message or (probe.loading and self._only_headings):
            sentence = "Part of the page never finished loading"
        else:
            return None
        return MissingContent(
            f"{sentence}, so text may be missing. Try again later.",
            self._is_bare or (self.empty and probe.loading_message),
        )

    def _is_awaited(self, request: Pending) -> bool:
        """Whether the page will act on the answer."""
        is_ignored = request.kind is Kind.BACKGROUND or request.url in self._probe.idle
        return not (is_ignored or self._probe.inert)

    def _may_fill_container(self, request: Pending) -> bool:
        has_room = self._probe.empty_container or self._probe.loading
        return has_room and self._is_awaited(request) and not request.foreign

    def _max_wait_s(self, request: Pending, page_age_s: float) -> float:
        limits = self._limits
        if self.empty or self.needs(request):
            return limits.empty_s
        if self.rich and request.foreign:
            # Adverts load one another without end.
            return limits.complete_s if page_age_s < limits.complete_s * 3 else 0
        if request.url in self._probe.long_polls and not (self._is_bare or self._probe.loading):
            return min(limits.partial_s, _FIRST_POLL_S + 3 * self._latency_s)
        is_own = self._is_awaited(request) and not request.foreign
        if request.kind is Kind.CODE or is_own or (self._may_get_more and not self._probe.inert):
            return limits.partial_s
        # A slow or distant site needs longer before its silence means a long poll.
        return min(limits.partial_s, limits.complete_s + 3 * self._latency_s)
