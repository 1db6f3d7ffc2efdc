"""A crawl of one site within one call: breadth first, or best first when it looks for something."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from crawl_mcp.browser.series import page_series
from crawl_mcp.crawl.batch import Progress
from crawl_mcp.crawl.frontier import Candidate, Frontier
from crawl_mcp.crawl.holding import Holding
from crawl_mcp.crawl.site_reader import Site, SitePlan, SiteReader
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.models import Page
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url

# The frontier holds enough to fill the result even if most of it turns out to be repeats or forbidden.
_SPARE_LEADS = 2000
# Pages that may finish, and wait in memory, behind a slow one.
_READ_AHEAD = 200

Keep = Callable[[Page], Awaitable[None]]


async def crawl_site(sites: SiteReader, plan: SitePlan, deadline: Deadline, progress: Progress) -> list[Page]:
    holding = Holding()
    pages: list[Page] = []

    async def keep(page: Page) -> None:
        pages.append(holding.admit(page))
        await progress(len(pages), plan.pages)

    await walk_site(sites, plan, deadline, keep)
    return pages


async def walk_site(
    sites: SiteReader, plan: SitePlan, deadline: Deadline, keep: Keep, page_limit_s: float = math.inf
) -> None:
    """Hands over the entry page, then the others in the order they were taken up."""
    with page_series():
        entry, site = await sites.enter(plan, deadline.within(page_limit_s))
        await (_Crawl(sites, site, plan, deadline, keep, page_limit_s).run(entry) if site else keep(entry))


def key_of(page: Page) -> str:
    """Equal for two reads that ended at the same page."""
    return page_key(parse_url(page.final_url or page.url))


class _Crawl:
    def __init__(
        self,
        sites: SiteReader,
        site: Site,
        plan: SitePlan,
        deadline: Deadline,
        keep: Keep,
        page_limit_s: float,
    ) -> None:
        self._sites = sites
        self._site = site
        self._plan = plan
        self._deadline = deadline
        self._hand_over = keep
        self._page_limit_s = page_limit_s
        self._frontier = Frontier(plan.pages + _SPARE_LEADS, has_query=bool(plan.query))
        self._turns = asyncio.Semaphore(plan.concurrent)
        self._kept: set[str] = set()

    async def run(self, entry: Page) -> None:
        plan = self._plan
        self._frontier.close(page_key(parse_url(self._site.request.url)))
        await self._keep(entry, None)
        if plan.depth and plan.pages > 1:
            self._frontier.add(await self._sites.sitemap_leads(self._site, self._deadline), depth=1)

        # Each page read can change what is best, so a search commits to no more pages than it is reading.
        ahead = plan.concurrent if plan.query else _READ_AHEAD
        # Pages are taken up in the order they started, so timing changes neither the order nor a depth.
        reading: deque[tuple[asyncio.Task[Page | None], Candidate]] = deque()
        try:
            while True:
                while len(reading) < min(ahead, plan.pages - len(self._kept)) and (
                    chosen := self._frontier.take()
                ):
                    reading.append((asyncio.create_task(self._read(chosen)), chosen))
                if not reading:
                    return
                task, candidate = reading.popleft()
                if page := await task:
                    await self._keep(page, candidate)
        finally:
            for task, _ in reading:
                task.cancel()
            await asyncio.gather(*(task for task, _ in reading), return_exceptions=True)

    async def _read(self, candidate: Candidate) -> Page | None:
        async with self._turns:
            return await self._sites.read(
                self._site, candidate.lead.url, self._deadline.within(self._page_limit_s)
            )

    async def _keep(self, page: Page, candidate: Candidate | None) -> None:
        key = key_of(page)
        if key in self._kept:
            return
        self._kept.add(key)
        self._frontier.close(key)
        await self._hand_over(page)
        depth = candidate.depth if candidate else 0
        if depth < self._plan.depth and len(self._kept) < self._plan.pages and not self._frontier.is_full:
            # Losing one page's links must not lose the pages already read.
            with suppress(CrawlError):
                self._frontier.add(await self._sites.leads_of(self._site, page), depth + 1, candidate)
