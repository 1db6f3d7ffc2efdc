"""Chooses a site reader for a URL. Where there is none, or it fails, the URL is read as an ordinary page."""

from dataclasses import replace

import structlog
from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.models import ExtractOptions, Page, ReadRequest
from crawl_mcp.net.client import HttpClient
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.identity import APP_USER_AGENT
from crawl_mcp.readers.api import Api
from crawl_mcp.readers.article import Article, to_document
from crawl_mcp.readers.github import GitHubFiles, GitHubIssues, GitHubRepositories
from crawl_mcp.readers.reader import ExtractPage, Reader, Reading
from crawl_mcp.readers.stackexchange import StackExchange
from crawl_mcp.readers.youtube import YouTube
from crawl_mcp.workers.pool import WorkerPool

log = structlog.get_logger()

# A reader also gets at most half of the call's remaining time, so that the ordinary read can still run.
READER_LIMIT_S = 20


class Readers:
    def __init__(
        self, http: HttpClient, hosts: HostLimits, workers: WorkerPool, user_agent: str | None = None
    ) -> None:
        self._workers = workers
        name = user_agent or APP_USER_AGENT
        github = Api(http, name)
        self._readers: tuple[Reader, ...] = (
            GitHubFiles(Api(http, name)),
            GitHubRepositories(github),
            GitHubIssues(github),
            StackExchange(Api(http, name), hosts),
            YouTube(http, workers),
        )

    def reader_for(self, request: ReadRequest) -> Reader | None:
        url = URL(request.url, encoded=True)
        if not url.is_default_port() or _wants_the_page_itself(request):
            return None
        return next((reader for reader in self._readers if reader.matches(url)), None)

    async def read(self, request: ReadRequest, deadline: Deadline, extract_page: ExtractPage) -> Page | None:
        """None if the URL should be read as an ordinary page. Never raises."""
        if not (reader := self.reader_for(request)):
            return None
        soon = Deadline(min(READER_LIMIT_S, deadline.remaining_s / 2))
        try:
            async with soon.enforce():
                found = await reader.read(Reading(URL(request.url, encoded=True), soon, extract_page))
                page = await self._page_of(found, request) if isinstance(found, Article) else found
        except Exception as error:  # A reply in an unexpected shape can raise anything.
            cause = error.message if isinstance(error, CrawlError) else type(error).__name__
            log.info("reader_failed", reader=reader.name, cause=cause)
            return None
        return replace(page, url=request.url, method="site_api")

    async def _page_of(self, article: Article, request: ReadRequest) -> Page:
        document = await self._workers.run(to_document, article, request.extract.links)
        return Page(request.url, article.url, status=200, content_type="text/html", document=document)


def _wants_the_page_itself(request: ReadRequest) -> bool:
    """A reader knows nothing of the page's elements, menus or visitor."""
    text_only = ExtractOptions(links=request.extract.links)
    return bool(
        request.extract not in (text_only, replace(text_only, content="article"))
        or not request.identity.is_anonymous
        or not request.prefer_fast
        or request.wait_for
        or request.load_more is not None
    )
