"""Image search that also downloads the hits, has a vision model describe them, or both."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, internal_error
from crawl_mcp.llm.service import Llm
from crawl_mcp.models import Image
from crawl_mcp.net.client import HttpClient, split_credentials
from crawl_mcp.search.downloads import Downloads, Folder, Saved
from crawl_mcp.search.image_check import check_image
from crawl_mcp.search.query import SearchRequest, SearchResults
from crawl_mcp.search.service import Search
from crawl_mcp.urls import parse_url
from crawl_mcp.workers.pool import WorkerPool

log = structlog.get_logger()

MAX_DOWNLOAD_BYTES = 20_000_000
FETCH_LIMIT_S = 15
_FETCHES_AT_ONCE = 10
# With a page's headers, image hosts often answer with an HTML viewer.
_HEADERS = (
    ("Accept", "image/png,image/jpeg,image/webp,image/*;q=0.8,*/*;q=0.5"),
    ("Sec-Fetch-Dest", "image"),
    ("Sec-Fetch-Mode", "no-cors"),
)


@dataclass(frozen=True, slots=True)
class ImageRequest:
    search: SearchRequest
    output_dir: str | None = None  # None saves nothing
    prompt: str | None = None  # None describes nothing
    limit: int | None = None  # of the hits to save or describe
    analyses_at_once: int = 3


@dataclass(slots=True)
class ImageOutcome:
    """Each step that was asked for has its result or its error."""

    url: str
    saved: Saved | CrawlError | None = None
    analysis: str | CrawlError | None = None

    def fail(self, error: CrawlError) -> None:
        self.saved = self.saved or error
        self.analysis = error


@dataclass(frozen=True, slots=True)
class ImageResults:
    found: SearchResults
    folder: Folder | None
    outcomes: list[ImageOutcome]
    analysis_skipped: str | None  # why no image was described, although that was asked for


@dataclass(frozen=True, slots=True)
class ImageSearch:
    search: Search
    http: HttpClient
    workers: WorkerPool
    llm: Llm
    downloads: Downloads

    async def run(
        self, request: ImageRequest, deadline: Deadline, progress: Callable[[int, int], Awaitable[None]]
    ) -> ImageResults:
        """Raises `SearchFailedError` if no engine answers. A failed image only fails its own outcome."""
        # The folder comes first, so that a bad one is refused before any engine is asked.
        folder = None if request.output_dir is None else await self.downloads.open_folder(request.output_dir)
        found = await self.search.find(request.search, deadline)
        skipped = self.llm.vision_problem if request.prompt else None
        prompt = None if skipped else request.prompt
        hits = found.hits[: request.limit] if folder or prompt else []
        outcomes = [ImageOutcome(hit["image"]) for hit in hits]
        fetching, analysing = asyncio.Semaphore(_FETCHES_AT_ONCE), asyncio.Semaphore(request.analyses_at_once)
        done = 0

        async def handle(position: int, outcome: ImageOutcome) -> None:
            nonlocal done
            try:
                async with fetching:
                    small_copy = await self._fetch_and_save(outcome, folder, position, deadline)
                if prompt:
                    async with deadline.enforce(), analysing:
                        outcome.analysis = await self.llm.describe_image(small_copy, prompt, deadline)
            except CrawlError as error:
                outcome.fail(error)
            except Exception:
                log.exception("image_crashed")
                outcome.fail(internal_error())
            done += 1
            await progress(done, len(outcomes))

        async with asyncio.TaskGroup() as group:
            for position, outcome in enumerate(outcomes):
                group.create_task(handle(position, outcome))
        return ImageResults(found, folder, outcomes, skipped)

    async def _fetch_and_save(
        self, outcome: ImageOutcome, folder: Folder | None, position: int, deadline: Deadline
    ) -> Image:
        """Returns a copy that is small enough for a model."""
        async with deadline.enforce():
            data = await self._fetch(outcome.url, deadline)
            media_type, small_copy = await self.workers.run(check_image, data)
        # Saving ignores the deadline, so that no file is written without being reported.
        if folder:
            try:
                outcome.saved = await self.downloads.save(folder, position, Image(data, media_type))
            except CrawlError as error:
                outcome.saved = error
        return small_copy

    async def _fetch(self, address: str, deadline: Deadline) -> bytes:
        url, _ = split_credentials(parse_url(address))
        try:
            async with asyncio.timeout(FETCH_LIMIT_S):
                response = await self.http.get(url, deadline, _HEADERS, max_bytes=MAX_DOWNLOAD_BYTES)
        except TimeoutError:
            message = f"{url.host} did not send the image within {FETCH_LIMIT_S} s. Try another hit."
            raise CrawlError(ErrorCode.TIMEOUT, message) from None
        if response.status != 200:
            message = f"{url.host} answered HTTP {response.status}. Try another hit, or this one's thumbnail."
            raise CrawlError(ErrorCode.HTTP_ERROR, message)
        return response.body
