"""Chooses the pages of one or more jobs that are most likely to answer a query."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawl_mcp.crawl.scope import matches_globs, page_url
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.deadline import Deadline
from crawl_mcp.index.terms import index_of, language_of
from crawl_mcp.jobs.results import JobResults
from crawl_mcp.jobs.service import Jobs
from crawl_mcp.jobs.state import JobState

_SHORTLIST_PAGES = 30


@dataclass(frozen=True, slots=True)
class Found:
    pages: list[CrawledPage]
    note: str = ""


class Knowledge:
    def __init__(self, jobs: Jobs) -> None:
        self._repository = jobs.repository

    async def search(
        self,
        jobs: Sequence[JobState],
        query: str,
        include: Sequence[str],
        exclude: Sequence[str],
        deadline: Deadline,
    ) -> Found:
        from crawl_mcp.index.shortlist import Shortlist  # NumPy loads slowly.

        places, indexes, languages = [], [], set()
        for job in jobs:
            async for crawled in JobResults(self._repository, job).all_pages():
                if (url := page_url(crawled.page.url)) and matches_globs(url, include, exclude):
                    places.append((job, crawled.extra["page"]))
                    indexes.append(index_of(crawled.page.document))
                    languages.add(language_of(crawled.page.document))
        shortlist = Shortlist(query, languages)
        shortlist.add(indexes)
        pages = []
        for job, number in (places[place] for place in shortlist.best(_SHORTLIST_PAGES)):
            pages.append(
                CrawledPage((await JobResults(self._repository, job).page(number)).page, {"page": number})
            )
        return Found(pages, "" if pages else "No page so far matches the query.")
