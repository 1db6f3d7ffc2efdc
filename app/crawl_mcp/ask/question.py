"""One question's crawl: from the most promising links outwards, until it has a strong answer or is at a limit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from crawl_mcp.ask.kept_site import KeptSite
from crawl_mcp.ask.source import MAX_REQUESTS, QuestionSource
from crawl_mcp.crawl.links import SkipReason, key_in
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.sinks import ListSink, Progress
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Page

# With indexing and ranking, a call then takes about 10 s.
CRAWL_S = 8
# An entry page that is slow, or needs the browser, still leaves this long for the rest.
_AFTER_ENTRY_S = 5
# The numbers of new pages after which the crawl looks for an answer. Each look takes about half a second.
_CHECKPOINTS = (16, 48, 120)
# No answer ends the crawl while a link with this share of the best link's score is unread, except on a
# site that was asked before, if the link to the answer's own page scores above all that are unread.
_PROMISING = 0.6
# After a strong answer, pages that have been requested already get this long.
_FINISHING_S = 1.5


class _OutOfRequestsError(Exception):
    pass


class QuestionCrawl:
    """The sink of the question's engine."""

    def __init__(
        self,
        state: CrawlState,
        source: QuestionSource,
        kept: KeptSite,
        find_strong_answers: Callable[[], Awaitable[list[Page]]],
        progress: Progress,
    ) -> None:
        self._state = state
        self._source = source
        source.on_limit = self._stop_rendering
        self._kept = kept
        self._find_strong_answers = find_strong_answers
        self._pages = ListSink(MAX_REQUESTS, progress)
        self._started_at = time.monotonic()
        self._timer = asyncio.timeout(None)
        self._earlier_scores: dict[str, float] = {}  # of the links that earlier questions read, by key
        self._latest: Outcome | None = None
        self._ending: SkipReason | None = None  # once it is set, no more reads start

    @property
    def pages(self) -> list[Page]:
        """Those that this question read, failed ones included."""
        return list(self._pages.pages.values())

    async def run(self, crawler: Crawler, deadline: Deadline) -> SkipReason:
        """Returns why any links that are still queued were not read."""
        engine = crawler.engine(self._state, self._source, self, deadline, share=self._pages_at_once)
        limit: SkipReason = "deadline"
        with suppress(TimeoutError, _OutOfRequestsError):
            async with self._timer:
                if self._state.site and self._state.queue:
                    await self._take_up(deadline)
                limit = await engine.run()
        if self._latest and self._latest.link.key not in self._state.outcomes:
            # Time ran out during a look for an answer, before the engine could apply it.
            self._state.apply(self._latest)
        self._ending = self._ending or ("deadline" if limit == "deadline" else "request_limit")
        return self._ending

    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        if page and self._source.was_refused(page.page):
            self._ending = self._ending or "request_limit"
            raise _OutOfRequestsError
        await self._pages.add(outcome, page)
        self._kept.add(outcome, self._pages.pages[outcome.link.key] if page else None)
        self._latest = outcome
        if outcome.site:
            self._start_timer()
        if page and len(self._pages.pages) in _CHECKPOINTS and not self._ending and await self._is_answered():
            self._ending = "answered"
            self._timer.reschedule(asyncio.get_running_loop().time() + _FINISHING_S)

    async def _take_up(self, deadline: Deadline) -> None:
        """Scores the links that earlier questions found, and asks the site for more only if that is needed."""
        state, site = self._state, self._state.site
        assert site
        links = [replace(link) for link in state.links.values() if not link.skip]
        await self._source.score(links)
        self._earlier_scores = {link.key: link.score for link in links if link.key in state.outcomes}
        for link in links:
            if state.result_of(link.key) == "queued":
                state.add(link)
        if await self._is_answered():
            self._ending = "answered"
            return
        self._start_timer()
        # With a limit on depth, the entry page's outcome has all the listed links that are within it. And the
        # order of the last few links is not worth asking for the sitemap and the search indexes again.
        if state.spec.depth is None and len(state.queue) > _CHECKPOINTS[0]:
            published = await self._source.published_links(links[0], site, deadline)
            news = [link for link in published if state.is_news(link)]
            await self._source.mark_forbidden(site, news, deadline)
            for link in news:
                state.add(link)

    async def _is_answered(self) -> bool:
        state = self._state
        waiting = [link for link in state.links_with("queued") if link.key in state.queue]
        waiting += [link for link in (self._latest.found if self._latest else ()) if not link.skip]
        if not (waiting and state.site):
            return False
        scores = {key: link.score for key, link in state.links.items()} | self._earlier_scores
        best_waiting = max(link.score for link in waiting)
        if best_waiting <= _PROMISING * max(scores.values()):
            return bool(await self._find_strong_answers())
        # A large site always has promising links, and later questions should not each read 300 more.
        better = {key for key in state.outcomes if scores[key] > best_waiting} if self._earlier_scores else ()
        return bool(better) and any(
            key_in(state.site.scope, page.url) in better for page in await self._find_strong_answers()
        )

    def _pages_at_once(self) -> float:
        return 0 if self._ending else self._source.pages_within_limit(self._state.site)

    def _stop_rendering(self) -> None:
        if self._state.site and not self._ending and not self._timer.expired():
            self._ending = "request_limit"
            self._timer.reschedule(0)

    def _start_timer(self) -> None:
        left_s = max(self._started_at + CRAWL_S - time.monotonic(), _AFTER_ENTRY_S)
        self._timer.reschedule(asyncio.get_running_loop().time() + left_s)
