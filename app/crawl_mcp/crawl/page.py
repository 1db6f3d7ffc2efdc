"""The one path by which any page is read."""

from dataclasses import replace

import structlog

from crawl_mcp.browser.renderer import Renderer
from crawl_mcp.cache.pages import CachePolicy, PageCache, StoredPage
from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.cache.store import Store
from crawl_mcp.crawl.fetching import Load, PageFetcher
from crawl_mcp.crawl.loading import PageLoader
from crawl_mcp.crawl.page_builder import PageBuilder
from crawl_mcp.crawl.verdicts import with_archive_advice
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, internal_error
from crawl_mcp.meter import Meter
from crawl_mcp.models import Method, Page, ReadRequest, Response
from crawl_mcp.net.client import Gate, HttpClient, split_credentials
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.ocr.reader import OcrReader
from crawl_mcp.readers.table import Readers
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.settings import Settings
from crawl_mcp.urls import as_asked, loggable, parse_url
from crawl_mcp.workers.pool import WorkerPool

# How much of an invalid URL its result repeats.
_ECHOED_CHARS = 200

log = structlog.get_logger()


class PageReader:
    def __init__(
        self, loader: PageLoader, builder: PageBuilder, cache: PageCache, sessions: Sessions, meter: Meter
    ) -> None:
        self._builder = builder
        self._sessions = sessions
        self._meter = meter
        self._loader = loader
        self._cache = cache
        self._single_flight: SingleFlight[Page] = SingleFlight()

    async def read(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None = None, previous: Page | None = None
    ) -> Page:
        """Never raises: a failure is returned as the page's error.

        `previous` is a saved copy, which is returned if the site says that the page has not changed.
        """
        asked = as_asked(request.url)
        try:
            url, credentials = split_credentials(parse_url(request.url))
            request = replace(request, url=str(url), headers=credentials + request.headers)
            async with deadline.enforce():
                await self._sessions.check(request.session)
                page = with_archive_advice(await self._read_once(request, deadline, gate, previous), request)
        except CrawlError as error:
            page = Page(asked, error=error)
            asked = asked[:_ECHOED_CHARS] if error.code is ErrorCode.INVALID_URL else asked
        except Exception:
            log.exception("read_crashed")
            page = Page(asked, error=internal_error())
        self._meter.page_read(page)
        if not page.error:
            return replace(page, url=asked)
        log.debug("page_failed", url=loggable(asked), code=page.error.code, status=page.status)
        spare_links = page.links if page.error.code is ErrorCode.SELECTOR_UNMATCHED else ()
        # A new error, as a raised one keeps its frames alive, and the response body in them.
        bare = CrawlError(page.error.code, page.error.message)
        return replace(page, url=asked, document=None, error=bare, spare_links=spare_links)

    async def page_from(self, request: ReadRequest, response: Response, method: Method) -> Page:
        """For a response that came some other way. The document is kept even beside an error."""
        return (await self._builder.build(request, response, method)).page

    async def _read_once(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None, previous: Page | None
    ) -> Page:
        """Joins an identical read that is in flight, if there is one."""
        page = await self._single_flight.run(
            (request, gate), lambda: self._read(request, deadline, gate, previous)
        )
        # The read that we joined had its first caller's deadline, which may have been sooner than ours.
        if page.error and page.error.code is ErrorCode.DEADLINE and deadline.remaining_s > 1:
            return await self._read(request, deadline, gate, previous)
        return page

    async def _read(
        self, request: ReadRequest, deadline: Deadline, gate: Gate | None, previous: Page | None
    ) -> Page:
        stored = await self._cache.get(request)
        if stored and (reason := stored.reason_to_serve(request)):
            log.debug(
                "serving_from_cache", url=loggable(request.url), reason=reason, age_s=round(stored.age_s)
            )
            return stored.page
        if previous and previous.document and not stored:
            stored = StoredPage.of(request, previous, CachePolicy(), stored_at=0)
        reusable = stored if stored and stored.is_reusable_if_unchanged(request) else None
        loaded = await self._loader.load(Load(request, deadline, gate, reusable))
        # Storing a rendering again would make it look newer than it is.
        if not (loaded.page.cached and reusable and not reusable.is_plain):
            await self._cache.put(request, loaded.page, loaded.policy)
        return replace(loaded.page, may_keep=not loaded.policy.paging_only)


def build_page_reader(
    settings: Settings,
    guard: AddressGuard,
    hosts: HostLimits,
    http: HttpClient,
    renderer: Renderer,
    sessions: Sessions,
    workers: WorkerPool,
    store: Store,
    meter: Meter,
) -> PageReader:
    builder = PageBuilder(workers, OcrReader(workers, store, settings.ocr, settings.extract_workers))
    readers = Readers(http, hosts, workers, settings.user_agent)
    loader = PageLoader(PageFetcher(http, sessions, builder), builder, renderer, guard, hosts, readers)
    return PageReader(loader, builder, PageCache(store), sessions, meter)
