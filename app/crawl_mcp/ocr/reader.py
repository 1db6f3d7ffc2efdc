"""Reads as many of a document's scanned pages as the deadline allows, and keeps each for the next call."""

import asyncio
import hashlib
import re
import shutil
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.formats.page_numbers import pages_named
from crawl_mcp.models import Document, ExtractOptions, ReadRequest, Response
from crawl_mcp.ocr.results import RecognizedPage
from crawl_mcp.workers.pool import WorkerPool

VERSION = 1
KEEP_S = 24 * 3600
# OCR stops this share of the remaining time early, so that the document can still be written and ranked.
_RESERVED_SHARE = 0.15
_MIN_RESERVED_S = 1.0
# A PDF that has text is of use without its pictures, so none is begun after this long,
# and one that takes as long again is given up, unless its page was asked for.
_PICTURES_S = 3.0
_START_PAGE = re.compile(r"#(?:.*&)?page=(\d{1,5})")


class OcrReader:
    def __init__(self, workers: WorkerPool, store: Store, enabled: bool, concurrency: int) -> None:
        self._workers = workers
        self._pages = TypedCache(store, "ocr", VERSION, RecognizedPage, KEEP_S)
        self._enabled = enabled
        self._concurrency = concurrency

    def problem(self) -> str | None:
        """Why OCR cannot run, if it cannot."""
        if not self._enabled:
            return "OCR is turned off (CRAWL_MCP_OCR)."
        if not shutil.which("tesseract"):
            return "OCR needs Tesseract, which `make install` installs."
        return None

    async def complete(
        self, response: Response, request: ReadRequest, document: Document, deadline: Deadline
    ) -> Document:
        """The document with the text of its `pages_for_ocr`. Those that there was no time for stay listed."""
        wanted, pictured = document.pages_for_ocr, set(document.picture_pages)
        if problem := self.problem():
            notice = f"Any text in {_named(wanted, pictured)} can be read only by OCR. {problem}"
            # An image is whole without its text.
            return _finished(document, (), [] if document.image else [notice])

        start = int(named[1]) if (named := _START_PAGE.search(request.url)) else 0
        reserved_s = max(deadline.remaining_s * _RESERVED_SHARE, _MIN_RESERVED_S)
        pages = await self._recognize(response.body, document, start, deadline.sooner_by(reserved_s))
        if any(page.lines for page in pages.values()):
            document = await self._workers.run_heavy(_merge, response.body, request.extract, document, pages)

        notices = []
        if pending := tuple(number for number in wanted if number not in pages):
            following = min(pending, key=lambda number: (number in pictured, number < start))
            notices.append(
                f"There was no time for OCR of {_named(pending, pictured)}. "
                f"To go on, call again with #page={following} at the end of the URL."
            )
        if illegible := sorted(number for number, page in pages.items() if page.is_illegible):
            notices.append(
                f"OCR could not read all of {_named(illegible, pictured)}: the text is too unclear, "
                "or in a script whose Tesseract model is not installed."
            )
        return _finished(document, pending, notices)

    async def _recognize(
        self, data: bytes, document: Document, start: int, deadline: Deadline
    ) -> dict[int, RecognizedPage]:
        digest = (await asyncio.to_thread(hashlib.sha256, data)).hexdigest()
        pages = {}
        for number in document.pages_for_ocr:
            if stored := await self._pages.get((digest, number)):
                pages[number] = stored
        missing = [number for number in document.pages_for_ocr if number not in pages]
        pictured = set(document.picture_pages)
        # The page that was asked for goes first, and then the pages that have no text at all.
        queue = deque(
            sorted(missing, key=lambda number: (number != start and number in pictured, number < start))
        )
        for_pictures = deadline.within(_PICTURES_S)

        async def work() -> None:
            took_s = 0.0
            while queue and deadline.remaining_s > took_s:
                is_optional = queue[0] in pictured and queue[0] != start
                if is_optional and not for_pictures.remaining_s:
                    break
                number, started = queue.popleft(), time.monotonic()
                scans = (pages[each] for each in reversed(pages) if each not in pictured)
                models = "" if number in pictured else next((page.models for page in scans), "")
                try:
                    async with asyncio.timeout(
                        for_pictures.remaining_s + _PICTURES_S if is_optional else None
                    ):
                        pages[number] = await self._workers.run_heavy(
                            _read, data, not document.image, number, models
                        )
                except TimeoutError:
                    break
                await self._pages.put((digest, number), pages[number])
                took_s = time.monotonic() - started

        with suppress(TimeoutError):
            async with asyncio.timeout(deadline.remaining_s):
                outcomes = await asyncio.gather(
                    *(work() for _ in range(self._concurrency)), return_exceptions=True
                )
            for outcome in outcomes:
                if isinstance(outcome, BaseException):
                    raise outcome
        return pages


def _named(numbers: Sequence[int], pictured: set[int]) -> str:
    """Such as "pages 2-3 and the pictures on page 5"."""
    scans = pages_named([number for number in numbers if number not in pictured])
    pictures = pages_named([number for number in numbers if number in pictured])
    return " and ".join(filter(None, [scans, pictures and f"the pictures on {pictures}"]))


def _finished(document: Document, pending: tuple[int, ...], notices: list[str]) -> Document:
    incomplete = " ".join(filter(None, [document.incomplete, *notices])) or None
    if document.is_empty:
        code = ErrorCode.DEADLINE if pending else ErrorCode.UNSUPPORTED_CONTENT
        raise CrawlError(code, incomplete or "The PDF holds only pictures, and OCR found no text in them.")
    pictured = tuple(sorted(set(pending).intersection(document.picture_pages)))
    return replace(document, pages_for_ocr=pending, picture_pages=pictured, incomplete=incomplete)


# These two run in a worker, which alone loads NumPy, Pillow and PDFium.
def _read(data: bytes, is_pdf: bool, number: int, likely_models: str) -> RecognizedPage:
    from crawl_mcp.ocr.recognition import recognize_page

    try:
        return recognize_page(data, is_pdf, number, likely_models)
    except CrawlError:
        return RecognizedPage([], [], likely_models, is_illegible=True)


def _merge(
    data: bytes, options: ExtractOptions, document: Document, pages: dict[int, RecognizedPage]
) -> Document:
    from crawl_mcp.ocr.recognition import with_recognized_text

    return with_recognized_text(data, options, document, pages)
