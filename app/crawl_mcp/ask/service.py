"""The use case of asking a site: finds the pages to answer from, in a saved site, in kept pages or by crawling."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from statistics import fmean
from weakref import WeakValueDictionary

from crawl_mcp.answer.candidates import KnownPage
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.answer.relevance import Scored, relevant
from crawl_mcp.answer.view import View
from crawl_mcp.ask.coverage import SavedSite, find_saved_site
from crawl_mcp.ask.kept_site import KeptSite, kept_site_id
from crawl_mcp.ask.question import CRAWL_S, QuestionCrawl
from crawl_mcp.ask.source import QuestionSource
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.sinks import Progress, no_progress
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.index.knowledge import Found, Knowledge
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.jobs.state import JobState
from crawl_mcp.models import Page
from crawl_mcp.net.client import HttpClient
from crawl_mcp.sessions.service import Sessions

# An answer is strong if a passage's similarity, plus this much for having all of the query's words, is this high.
_COVERAGE_WEIGHT = 0.3
_STRONG = 0.8
# With no model for its language, it must have this share of the query's words.
_STRONG_COVERAGE = 0.9
_BEST_PASSAGES = 3
# The part of the call's time that the crawl leaves for indexing and ranking.
_RANKING_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class SiteAnswer:
    found: Found  # the pages to show passages of, or the entry page if that could not be read
    summary: CrawlSummary  # of all the pages that were searched
    site: Site | None = None
    crawled_at: int | None = None  # of the oldest text, if any is from before this call
    saved_as: str | None = None
    failure: Page | None = None  # one that this call could not read


@dataclass(frozen=True)
class Asker:
    crawler: Crawler
    http: HttpClient
    sessions: Sessions
    jobs: Jobs
    knowledge: Knowledge
    ranker: Ranker
    _turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def ask(self, spec: CrawlSpec, deadline: Deadline, progress: Progress = no_progress) -> SiteAnswer:
        try:
            job_id = await asyncio.to_thread(kept_site_id, spec)
            # Kept pages must not outlast the login that they were read with.
            await self.sessions.check(spec.request.session)
        except CrawlError:
            # Reading the entry page reports a bad URL or session as any crawl does.
            crawl = await self.crawler.crawl_site(replace(spec, pages=1), deadline)
            return SiteAnswer(Found(list(map(CrawledPage, crawl.pages))), crawl.summary)
        if saved := await find_saved_site(self.jobs, spec):
            found = await self._search(spec, [saved.job], saved.include, [], deadline)
            if saved.is_whole or await self._strong_answers(spec, found):
                snapshot = saved.job.snapshot
                return SiteAnswer(found, snapshot.summary, None, snapshot.started_at, saved.job.name)
        async with self._turn(job_id):
            return await self._crawl(job_id, spec, saved, deadline, progress)

    async def _crawl(
        self, job_id: str, spec: CrawlSpec, saved: SavedSite | None, deadline: Deadline, progress: Progress
    ) -> SiteAnswer:
        max_age_s = spec.request.max_age_s
        # A copy from the page cache would be older than the time that is kept with it.
        spec = replace(spec, request=replace(spec.request, max_age_s=None if max_age_s is None else 0))
        kept = KeptSite(job_id, spec, max_age_s, self.jobs, self.crawler.settings)
        state = await kept.restore()
        earlier = [job for job in (saved and saved.job, kept.job) if job]

        async def search(embed: bool) -> Found:
            await kept.store()
            jobs = [job for job in (kept.job, saved and saved.job) if job]
            try:
                return await self._search(
                    spec, jobs, saved.include if saved else (), kept.unstored_pages, deadline, embed
                )
            except CrawlError:
                if earlier:
                    raise
                return Found([CrawledPage(page) for page in crawl.pages if page.document])

        async def find_strong_answers() -> list[Page]:
            return await self._strong_answers(spec, await search(embed=False))

        crawl = QuestionCrawl(
            state, QuestionSource(state.spec, self.crawler, self.http), kept, find_strong_answers, progress
        )
        reason = await crawl.run(self.crawler, deadline.sooner_by(_RANKING_SHARE * deadline.seconds))
        found, summary = await search(embed=True), state.summary().end(reason)
        failures = [page for page in crawl.pages if page.error]
        if summary.failed == summary.recorded and not found.pages:
            found = Found(list(map(CrawledPage, failures[:1])))
        crawled_at = min((job.snapshot.started_at for job in earlier), default=None)
        return SiteAnswer(
            found,
            summary,
            state.site,
            crawled_at,
            saved.job.name if saved else None,
            next(iter(failures), None),
        )

    async def _search(
        self,
        spec: CrawlSpec,
        jobs: Sequence[JobState],
        include: Sequence[str],
        unstored: Sequence[Page],
        deadline: Deadline,
        embed: bool = True,
    ) -> Found:
        """Of two copies of a page, the newer stays: `jobs` are newest first."""
        assert spec.query
        found = await self.knowledge.search(jobs, spec.query, include, spec.exclude, deadline, embed)
        # Pages outside the index would lose to the others if their topic counted as unrelated.
        unknown = KnownPage(fmean(each.topic for each in found.known) if found.known else 0)
        best = {page.url: (page, unknown) for page in unstored}
        for at in sorted(range(len(found.pages)), key=lambda at: found.jobs[at].id != jobs[0].id):
            best.setdefault(found.pages[at].page.url, (found.pages[at].page, found.known[at]))
        pages, similarities = (
            [CrawledPage(page) for page, _ in best.values()],
            [known for _, known in best.values()],
        )
        return Found(pages, similarities, searched=found.searched + len(unstored), note=found.note)

    async def _strong_answers(self, spec: CrawlSpec, found: Found) -> list[Page]:
        """The pages of the best passages, if those answer well."""
        if not found.pages:
            return []
        pages = [each.page for each in found.pages]
        view = View(query=spec.query, one_site=True)
        shortlist, similarities, _ = await self.ranker.rank_passages(pages, view, found.known)
        best = relevant(shortlist, similarities, together=True)[:_BEST_PASSAGES]
        return [pages[passage.candidate.page] for passage in best if _is_strong(passage)]

    @asynccontextmanager
    async def _turn(self, job_id: str) -> AsyncIterator[None]:
        """Lets a question that is crawling the site finish first, so that its pages are not requested twice."""
        lock, is_held = self._turns.setdefault(job_id, asyncio.Lock()), False
        with suppress(TimeoutError):
            is_held = await asyncio.wait_for(
                lock.acquire(), min(CRAWL_S * 1.5, self.crawler.settings.deadline_s / 4)
            )
        try:
            yield
        finally:
            if is_held:
                lock.release()


def _is_strong(passage: Scored) -> bool:
    candidate = passage.candidate
    if candidate.link_share > 0.5:
        return False
    if passage.similarity is None:
        return candidate.coverage >= _STRONG_COVERAGE
    return passage.similarity + _COVERAGE_WEIGHT * candidate.coverage >= _STRONG
