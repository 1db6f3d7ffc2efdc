"""The one path by which any page is read."""

from dataclasses import replace

import structlog

from crawl_mcp.cache.pages import PageCache, StoredPage
from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.crawl.loading import Load, PageLoader
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, internal_error
from crawl_mcp.meter import Meter
from crawl_mcp.models import Method, Page, ReadRequest, Response
from crawl_mcp.net.client import Gate, split_credentials
from crawl_mcp.urls import as_asked, parse_url

log = structlog.get_logger()


_ECHOED_CHARS = 200


class PageReader:
    def __init__(self, loader: PageLoader, cache: PageCache, meter: Meter) -> None:
        self._meter = meter
        self._loader = loader
        self._cache = cache
        self._single_flight: SingleFlight[Page] = SingleFlight()

    async def read(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None = None, previous: Page | None = None
    ) -> Page:
        """Never raises: whatever goes wrong costs this one page, and is named in it.

        `previous` is a saved copy, which is returned if the site says that the page has not changed.
        """
        asked = as_asked(request.url)
        try:
            url, credentials = split_credentials(parse_url(request.url))
            request = replace(request, url=str(url), headers=credentials + request.headers)
            async with deadline.enforce():
                page = await self._read_jointly(request, deadline, gate, previous)
        except CrawlError as error:
            page = Page(asked, error=error)
            asked = asked[:_ECHOED_CHARS] if error.code is ErrorCode.INVALID_URL else asked
        except Exception:
            log.exception("read_crashed")
            page = Page(asked, error=internal_error())
        self._meter.page_read(page)
        if not page.error:
            return replace(page, url=asked)
        spare_links = page.links if page.error.code is ErrorCode.SELECTOR_UNMATCHED else ()
        # A new error, as a raised one keeps its frames alive, and the response body in them.
        bare = CrawlError(page.error.code, page.error.message)
        return replace(page, url=asked, document=None, error=bare, spare_links=spare_links)

    async def page_from(self, request: ReadRequest, response: Response, method: Method) -> Page:
        """For a response that came some other way. The document is kept even beside an error."""
        return await self._loader.page_from(request, response, method)

    async def _read_jointly(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None, previous: Page | None
    ) -> Page:
        page = await self._single_flight.run(
            (request, gate), lambda: self._read(request, deadline, gate, previous)
        )
        # The read that we joined ran on its first caller's time, which may have been less than ours.
        if page.error and page.error.code is ErrorCode.DEADLINE and deadline.remaining_s > 1:
            return await self._read(request, deadline, gate, previous)
        return page

    async def _read(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None, previous: Page | None
    ) -> Page:
        stored = await self._cache.get(request)
        if previous and previous.document and not stored:
            stored = StoredPage.of(request, previous, stored_at=0)
        if stored and stored.is_fresh(request):
            return stored.page
        reusable = stored if stored and stored.is_reusable_if_unchanged(request) else None
        page, fingerprint = await self._loader.load(Load(request, deadline, gate, reusable))
        page = replace(page, fingerprint=fingerprint)
        # Storing a rendering again would make it look newer than it is.
        if not (page.cached and reusable and not reusable.is_plain):
            await self._cache.put(request, page)
        return page
