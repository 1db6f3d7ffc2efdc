"""Reads a job's pages: on whichever replica is least busy, against the saved copy, and through the LLM."""

import asyncio
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crawl_mcp.crawl.links import CrawlLink
from crawl_mcp.crawl.outages import is_host_failure
from crawl_mcp.crawl.outcomes import says_gone
from crawl_mcp.crawl.queue import host_of
from crawl_mcp.crawl.service import Crawler
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.spec import Site
from crawl_mcp.crawl.state import MAX_ALIASES, CrawlState
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import JobSpec
from crawl_mcp.jobs.refresh import saved_pages
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.state import JobState
from crawl_mcp.models import Page

if TYPE_CHECKING:
    from crawl_mcp.jobs.peers import Peers

LLM_LIMIT_S = 600
MAX_CRASHES = 5
_ALL_PAGES_MISSING = (
    'The site answers "not found" for its other pages too, so it may be down, or a login may have expired.'
)


@dataclass(frozen=True, slots=True)
class SavedCopy:
    """The snapshot that a refresh will replace."""

    repository: JobRepository
    job: JobState
    crawl: CrawlState

    async def page(self, key: str) -> CrawledPage | None:
        outcome = self.crawl.outcomes.get(key) or self.crawl.page_at(key)
        if not outcome or outcome.number is None:
            return None
        return await anext(
            self.repository.pages(self.job.id, self.job.snapshot, [outcome.number], for_refresh=True)
        )


class JobSource(PageSource):
    def __init__(
        self, job: JobState, spec: JobSpec, crawler: Crawler, peers: "Peers | None", saved: SavedCopy | None
    ) -> None:
        super().__init__(spec.crawl, crawler.sites, crawler.workers, crawler.embedder)
        self._job = job
        self._llm, self._llm_step = crawler.llm, spec.llm
        self._llm_permits = asyncio.Semaphore(spec.llm.concurrent if spec.llm else 1)
        self._peers = peers
        self._saved = saved
        self._blames_next_page = job.crashes >= MAX_CRASHES
        self._saved_by_host = (
            Counter(host_of(each.link) for each in saved_pages(saved.crawl)) if saved else {}
        )
        self._last_read: dict[str, str] = {}  # a URL for each host

    async def read(self, link: CrawlLink, site: Site | None, deadline: Deadline) -> CrawledPage:
        self._refuse_if_it_crashes_servers()
        request, scope = self.request_for(link.url, site), site.scope if site else None
        saved = await self._saved.page(link.key) if self._saved else None
        page = None
        if self._peers and not saved:
            page = await self._peers.read_elsewhere(self._job.snapshot.id, request, scope, deadline)
        if not page:
            with self._peers.counting_own_read() if self._peers else nullcontext():
                page = await self._sites.read(request, scope, deadline, saved.page if saved else None)
        if saved and saved.page.document:
            if page.document:
                self._last_read[host_of(link)] = link.url
            elif says_gone(page) and not await self._has_other_pages(host_of(link), site, deadline):
                page = replace(page, error=CrawlError(ErrorCode.SITE_ERROR, _ALL_PAGES_MISSING))
        return await self._with_llm(page, saved)

    async def read_entry(self, link: CrawlLink, deadline: Deadline) -> tuple[CrawledPage, Site | None]:
        self._refuse_if_it_crashes_servers()
        saved = await self._saved.page(link.key) if self._saved else None
        known = self._saved and self._saved.crawl.site
        # A site whose pages need the browser is found out by comparing, which takes the page's markup.
        previous = saved.page if saved and known and known.prefer_fast else None
        page, site = await self._sites.read_entry(
            self.spec, self.request_for(link.url, None), deadline, previous
        )
        return await self._with_llm(page, saved), site

    async def _has_other_pages(self, host: str, site: Site | None, deadline: Deadline) -> bool:
        """A proxy whose back end is down may answer 404 for every page, and so may a site whose login ended."""
        # An entry page is often public, and then says nothing about the login.
        url = self._last_read.get(host) or (site.landing if site and not self._is_signed_in else None)
        if not url:
            return self._saved_by_host.get(host, 0) <= MAX_ALIASES
        page = await self.probe(url, site, deadline)
        return not (says_gone(page) or is_host_failure(page))

    def _refuse_if_it_crashes_servers(self) -> None:
        if self._blames_next_page:
            self._blames_next_page = False
            raise CrawlError(
                ErrorCode.INTERNAL,
                f"The server stopped {MAX_CRASHES} times while reading this page. Try it with crawl_single.",
            )

    async def _with_llm(self, page: Page, saved: CrawledPage | None) -> CrawledPage:
        if not (self._llm_step and page.document):
            return CrawledPage(page)
        before = saved and saved.page.document
        if saved and before and before.markdown == page.document.markdown and "llm_error" not in saved.extra:
            return CrawledPage(page, saved.extra)
        deadline = Deadline(LLM_LIMIT_S)
        return CrawledPage(
            page,
            await self._llm.process(
                self._llm_step.config, page.document.markdown, deadline, self._llm_permits
            ),
        )
