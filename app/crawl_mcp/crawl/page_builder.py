"""Turns a response into a page: extraction in a worker, then the verdict."""

from dataclasses import dataclass, field, replace

from crawl_mcp.cache.pages import CachePolicy
from crawl_mcp.crawl.verdicts import failure_of
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.extract.document import extract, is_slow_to_read
from crawl_mcp.models import Document, Method, Page, ReadRequest, Response
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.ocr.reader import OcrReader
from crawl_mcp.records.page import page_records
from crawl_mcp.urls import without_section
from crawl_mcp.workers.pool import WorkerPool


@dataclass(frozen=True, slots=True)
class LoadedPage:
    """A page, with what its response said that the page itself does not carry."""

    page: Page
    policy: CachePolicy = field(default_factory=CachePolicy)
    unfinished: bool = False  # see `Response.unfinished`


class PageBuilder:
    def __init__(self, workers: WorkerPool, ocr: OcrReader) -> None:
        self._ocr = ocr
        self._workers = workers

    async def build(
        self, request: ReadRequest, response: Response, method: Method, deadline: Deadline | None = None
    ) -> LoadedPage:
        """The document is kept even beside an error, because its signals decide whether to render.

        Scans are read by OCR only if there is a `deadline` to stop at.
        """
        document: Document | None = None
        try:
            document = await self._extract(request, response)
            if document.pages_for_ocr and deadline and 200 <= response.status < 300:
                document = await self._ocr.complete(response, request, document, deadline)
            error = failure_of(request, response, document)
        except CrawlError as unreadable:
            error = unreadable if 200 <= response.status < 300 else failure_of(request, response, None)
        page = Page(
            request.url,
            final_url=without_section(response.url),
            status=response.status,
            content_type=response.media_type[:100] or None,
            method=method,
            document=document,
            error=error,
            retry_after_s=retry_after_s(response.headers) if error else None,
        )
        return LoadedPage(page, CachePolicy.of(response), response.unfinished)

    async def follow_reference(self, response: Response, page_url: str) -> str | Response | None:
        """Reads a file that an API viewer's page names: see `viewer.follow_reference`."""
        from crawl_mcp.extract.formats.openapi.viewer import follow_reference

        return await self._workers.run(follow_reference, response, page_url)

    async def _extract(self, request: ReadRequest, response: Response) -> Document:
        run = self._workers.run_heavy if is_slow_to_read(response) else self._workers.run
        document = await run(page_records if request.extract.records else extract, response, request.extract)
        return replace(document, incomplete=response.incomplete) if response.incomplete else document
