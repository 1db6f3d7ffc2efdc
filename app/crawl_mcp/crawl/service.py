"""The use cases that finish within one call: read a page, read a batch, crawl a site."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.crawl.engine import CrawlLimits, Engine, Sink
from crawl_mcp.crawl.links import CrawlLink
from crawl_mcp.crawl.outages import CALL_RETRIES, RetryPolicy
from crawl_mcp.crawl.page import PageReader
from crawl_mcp.crawl.sinks import ListSink, Progress, no_progress
from crawl_mcp.crawl.site_reader import SiteReader
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.crawl.state import CrawlState, seed_keys
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.deadline import Deadline
from crawl_mcp.llm.config import LlmConfig
from crawl_mcp.llm.service import Llm
from crawl_mcp.models import Page, ReadRequest
from crawl_mcp.settings import Settings
from crawl_mcp.workers.pool import WorkerPool

# The part of a batch's time that is kept for the LLM, so that a site that hangs cannot use it all.
_LLM_SHARE = 0.4


@dataclass(frozen=True, slots=True)
class LlmStep:
    config: LlmConfig
    concurrent: int = 3


@dataclass(frozen=True, slots=True)
class SiteCrawl:
    pages: list[Page]  # the entry page first
    summary: CrawlSummary
    site: Site | None


class _BatchSource(PageSource):
    async def inspect(self, link: CrawlLink, page: Page, site: Site | None) -> tuple[None, list[CrawlLink]]:
        """A call returns every page of a batch as it is, so nothing compares their signatures."""
        return None, []


@dataclass(frozen=True)
class Crawler:
    settings: Settings
    reader: PageReader
    sites: SiteReader
    workers: WorkerPool
    llm: Llm
    embedder: Embedder

    async def read_page(
        self, request: ReadRequest, deadline: Deadline, llm: LlmStep | None = None
    ) -> CrawledPage:
        return (await self._with_llm([await self.reader.read(request, deadline)], llm, deadline))[0]

    async def read_batch(
        self,
        spec: CrawlSpec,
        deadline: Deadline,
        llm: LlmStep | None = None,
        progress: Progress = no_progress,
    ) -> list[CrawledPage]:
        """One page for each of the spec's URLs, in their order."""
        keys = seed_keys(spec)
        sink = ListSink(len(set(keys)), progress)
        reading = deadline.sooner_by(deadline.seconds * _LLM_SHARE) if llm and self.llm.enabled else deadline
        source = _BatchSource(spec, self.sites, self.workers, self.embedder)
        await self.engine(CrawlState(spec), source, sink, reading).run()
        return await self._with_llm([sink.pages[key] for key in keys], llm, deadline)

    async def crawl_site(
        self, spec: CrawlSpec, deadline: Deadline, progress: Progress = no_progress
    ) -> SiteCrawl:
        state, sink = CrawlState(spec), ListSink(spec.pages, progress)
        summary = await self.run(state, sink, deadline)
        return SiteCrawl(list(sink.pages.values()), summary, state.site)

    async def run(
        self, state: CrawlState, sink: Sink, deadline: Deadline, retries: RetryPolicy = CALL_RETRIES
    ) -> CrawlSummary:
        source = PageSource(state.spec, self.sites, self.workers, self.embedder)
        limit = await self.engine(state, source, sink, deadline, retries).run()
        return state.summary().end(limit)

    def engine(
        self,
        state: CrawlState,
        source: PageSource,
        sink: Sink,
        deadline: Deadline,
        retries: RetryPolicy = CALL_RETRIES,
        share: Callable[[], float] = lambda: math.inf,
    ) -> Engine:
        limits = CrawlLimits(deadline, self.settings.deadline_s, self.settings.per_host_limit, retries, share)
        return Engine(state, source, sink, limits)

    async def _with_llm(
        self, pages: Sequence[Page], step: LlmStep | None, deadline: Deadline
    ) -> list[CrawledPage]:
        """The model reads each whole document, not the part that the caller is shown."""
        if not step:
            return list(map(CrawledPage, pages))
        permits = asyncio.Semaphore(step.concurrent)

        async def ask(page: Page) -> CrawledPage:
            if not page.document:
                return CrawledPage(page)
            return CrawledPage(
                page, await self.llm.process(step.config, page.document.markdown, deadline, permits)
            )

        return await asyncio.gather(*map(ask, pages))
