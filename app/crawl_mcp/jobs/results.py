"""What a caller is shown of a job's pages: the next few, the rest of one, or the passages that answer a query."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from crawl_mcp.answer.excerpts import PAGE_CHARS
from crawl_mcp.answer.page_object import Json, page_facts
from crawl_mcp.answer.presenter import show
from crawl_mcp.answer.view import View
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.ledger import Ledger
from crawl_mcp.jobs.records import JobState, Record
from crawl_mcp.workers.pool import WorkerPool

SHORTLIST_PAGES = 30
_SHORTLIST_CHARS = 2_000_000
_LISTED_CHARS = 10_000_000
# Characters that showing pages sets aside: for the list, for each page, and for a cut page's note and outline.
_LIST_AIDS, _PAGE_AIDS, _CUT_AIDS = 500, 50, 900


@dataclass(frozen=True, slots=True)
class JobView(View):
    def how_to_resume(self, offset: int) -> str:
        return f"Cut short. Call crawl_job with this entry's `page` and offset={offset} for more."


@dataclass(frozen=True, slots=True)
class Results:
    ledger: Ledger
    workers: WorkerPool
    job_id: str
    state: JobState

    async def records(self, start: int = 0, most: int | None = None) -> AsyncIterator[Record]:
        """Each with its number."""
        end = self.state.recorded if most is None else min(start + most, self.state.recorded)
        async for record in self.ledger.records(self.job_id, start, end):
            yield replace(record, extra={"page": start} | record.extra)
            start += 1

    async def next_pages(self, cursor: int, most: int, view: View) -> list[Json]:
        """As many as fit without being cut, and at least one."""
        budget, chosen, chars = view.budget, list[Record](), 0
        room = budget.limit - _LIST_AIDS * budget.per_char
        longest = view.max_chars or (PAGE_CHARS if view.query and view.max_chars is None else budget.limit)
        async for record in self.records(cursor, most):
            text = _text_of(record)
            aids = _PAGE_AIDS + (_CUT_AIDS if len(text) > longest else 0)
            entry = page_facts(record.page) | record.extra | {"markdown": text[:longest]}
            room -= budget.cost(entry) + aids * budget.per_char
            chars += len(text)
            if chosen and (room < 0 or chars > _LISTED_CHARS):
                break
            chosen.append(record)
        return await self._show(chosen, view)

    async def one_page(self, number: int, view: View) -> list[Json]:
        if number >= self.state.recorded:
            raise CrawlError(
                ErrorCode.INVALID_ARGUMENT,
                f"There is no page {number}: the job has {self.state.recorded:,}, numbered from 0.",
            )
        return await self._show([record async for record in self.records(number, 1)], view)

    async def best_passages(self, most: int, view: View) -> list[Json]:
        from crawl_mcp.jobs.shortlist import Shortlist  # NumPy loads slowly.

        assert view.query
        shortlist = Shortlist(view.query, await self.ledger.languages(self.job_id))
        async for indexes in self.ledger.entries(self.job_id, "terms", 0, self.state.recorded):
            shortlist.add(indexes)
        chosen, chars = list[Record](), 0
        for number in await asyncio.to_thread(shortlist.best, SHORTLIST_PAGES):
            if chars < _SHORTLIST_CHARS:
                chosen += [record async for record in self.records(number, 1)]
                chars += len(_text_of(chosen[-1]))
        # The LLM's answers, which are never cut, would leave the passages no room.
        bare = [replace(record, extra={"page": record.extra["page"]}) for record in chosen]
        shown = await self._show(bare, replace(view, one_site=True))
        return [entry for entry in shown if entry["markdown"]][:most]

    async def _show(self, records: Sequence[Record], view: View) -> list[Json]:
        pages, extras = [record.page for record in records], [record.extra for record in records]
        return await show(self.workers, pages, view, extras) if records else []


def _text_of(record: Record) -> str:
    return record.page.document.markdown if record.page.document else ""
