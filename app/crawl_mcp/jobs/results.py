"""Reads a job's stored pages and changes for a caller."""

from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass

from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.page_object import Json, page_facts
from crawl_mcp.answer.view import PAGE_CHARS, View
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import PageChange, unpack, unpack_page
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.state import JobState

# Characters that showing pages adds: to the list, to each page, and to a cut page as its note and outline.
_LIST_CHARS, _PAGE_CHARS, _CUT_PAGE_CHARS = 500, 50, 900


@dataclass(frozen=True, slots=True)
class JobView(View):
    def how_to_resume(self, offset: int) -> str:
        return f"Cut short. Call crawl_job with this entry's `page` and offset={offset} for more."


@dataclass(frozen=True, slots=True)
class JobResults:
    repository: JobRepository
    job: JobState

    @property
    def count(self) -> int:
        return self.job.snapshot.summary.recorded

    async def all_pages(self) -> AsyncIterator[CrawledPage]:
        number = 0
        async for crawled in self.repository.pages(self.job.id, self.job.snapshot, range(self.count)):
            yield numbered(crawled, number)
            number += 1

    async def page(self, number: int) -> CrawledPage:
        if number >= self.count:
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                f"There is no page {number}: the job has {self.count:,}, numbered from 0.",
            )
        return numbered(await anext(self.repository.pages(self.job.id, self.job.snapshot, [number])), number)

    async def next_pages(self, cursor: int, most: int, view: View) -> list[CrawledPage]:
        """As many as fit the view's budget without being cut, and at least one."""
        entries = await self._entries(
            self.job.snapshot.pages_log, range(cursor, min(cursor + most, self.count))
        )
        longest = view.max_chars or (
            PAGE_CHARS if view.query and view.max_chars is None else view.budget.limit
        )
        pages: list[CrawledPage] = []

        def as_shown() -> Iterator[Json]:
            for number, entry in enumerate(entries, cursor):
                pages.append(crawled := numbered(unpack_page(entry), number))
                text = crawled.page.document.markdown if crawled.page.document else ""
                added = "." * (_PAGE_CHARS + _CUT_PAGE_CHARS * (len(text) > longest))
                yield {**page_facts(crawled.page), **crawled.extra, "markdown": text[:longest] + added}

        fitting = view.budget.less(_LIST_CHARS * view.budget.per_char).count_fitting(as_shown())
        return pages[: max(fitting, 1)]

    async def changes(self, cursor: int, most: int, budget: Budget, at_least: int = 1) -> list[PageChange]:
        """Those of the last refresh: changed pages, then added ones, then removed ones."""
        total = self.job.snapshot.changes.total if self.job.snapshot.changes else 0
        entries = await self._entries(self.job.snapshot.changes_log, range(cursor, min(cursor + most, total)))
        changes = [unpack(PageChange, entry) for entry in entries]
        return changes[: max(budget.count_fitting(map(change_object, changes)), at_least)]

    async def _entries(self, log: str, numbers: Sequence[int]) -> list[bytes]:
        return await self.repository.some_entries(self.job.id, log, numbers) if numbers else []


def numbered(crawled: CrawledPage, number: int) -> CrawledPage:
    return CrawledPage(crawled.page, {"page": number, **crawled.extra})


def change_object(change: PageChange) -> Json:
    shown = {
        "change": change.change,
        "url": change.url,
        "title": change.title,
        "page": change.page,
        "diff": change.diff,
    }
    return {key: value for key, value in shown.items() if value not in (None, "")}
