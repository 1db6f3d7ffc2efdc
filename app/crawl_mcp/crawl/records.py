"""Collects the records of a list over its pages, through the one read path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from crawl_mcp.crawl.page import PageReader
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Page, ReadRequest, Record, RecordKind, RecordOptions, Records
from crawl_mcp.records.page import same_list
from crawl_mcp.records.repeats import RepeatFilter
from crawl_mcp.urls import is_same_origin, parse_url

# Time kept back from the later pages, to return what the earlier ones gave.
_MARGIN_S = 1.0
_LISTS = ("items", "table")
_NOT_SCROLLED = "The page's scripts were not run. pages=2 or more also tries scrolling."
_NOTHING_FOUND = "The page has no records of this kind. Try another `kind`, a `selector`, or crawl_single."
_MAY_LOAD_MORE = "The page may load more on a click or a scroll. Raise `pages` to try."


@dataclass(slots=True)
class Extraction:
    first: Page
    kind: RecordKind
    records: list[Record] = field(default_factory=list)
    pages_read: int = 0  # each "load more" counts as a page
    next_page_url: str | None = None  # the first page that was not read
    incomplete: str | None = None  # why the end was not reached, and what to try
    notes: list[str] = field(default_factory=list)
    error: CrawlError | None = None  # only if the first page failed


async def extract_records(
    reader: PageReader,
    request: ReadRequest,
    max_pages: int,
    deadline: Deadline,
    is_enough: Callable[[Sequence[Record]], bool] = lambda _: False,
) -> Extraction:
    """`request.extract.records` says what to read. `is_enough` can end the work before `max_pages`."""
    options = request.extract.records
    assert options
    page = await _read(reader, request, max_pages, deadline, is_first=True)
    result = Extraction(page, options.kind, error=page.error)
    if not (page.document and (found := page.document.records)):
        return result
    result.kind = found.kind
    result.notes += filter(None, [found.note])
    if not found.rows:
        result.error = _unmatched(options)
        result.notes.append(_NOTHING_FOUND)
    later_options = replace(request.extract, records=same_list(options, found))
    seen = RepeatFilter()
    visited = {request.url}
    while page.document and (found := page.document.records):
        new = seen.new_rows(found)
        result.records += new
        result.pages_read += 1 + found.more_loads
        visited.add(page.final_url or page.url)
        next_url = page.document.next_page_url
        result.next_page_url = next_url = None if next_url in visited else next_url
        result.incomplete = result.incomplete or _shortfall(page, found, new, result.pages_read)
        if not (next_url and new):
            break
        if result.pages_read >= max_pages or is_enough(result.records):
            result.incomplete = (
                result.incomplete or "The list goes on at `next_page_url`. Raise `pages` to follow it."
            )
            break
        visited.add(next_url)
        later = replace(_request_for(next_url, request), extract=later_options)
        page = await _read(reader, later, max_pages - result.pages_read, deadline.sooner_by(_MARGIN_S))
        if page.error:
            result.incomplete = (
                f"Page {result.pages_read + 1}, at `next_page_url`, was not read. {page.error}"
            )
    if max_pages == 1 and not result.incomplete and result.kind == "items" and _scripts_could_add(page):
        result.notes.append(_NOT_SCROLLED)
    if seen.repeats:
        result.notes.append(f"Left out {seen.repeats:,} repeats of records from earlier pages.")
    return result


async def _read(
    reader: PageReader, request: ReadRequest, max_pages: int, deadline: Deadline, is_first: bool = False
) -> Page:
    """Plain HTTP is tried first. The browser takes over where only it could reach the rest of the list."""
    assert request.extract.records
    is_list = request.extract.records.kind in ("auto", *_LISTS)
    request = replace(request, load_more=max_pages - 1 if is_list else None)
    page = await reader.read(request, deadline)
    if not (page.document and (plain := page.document.records) and _scripts_could_add(page)):
        return page
    # Endless scroll may leave no mark in the markup, so a first page with no pager is tried too.
    may_go_on = is_first and max_pages > 1 and not page.document.next_page_url
    if not (may_go_on or page.document.incomplete):
        return page
    rendered = await reader.read(replace(request, prefer_fast=False), deadline.sooner_by(_MARGIN_S))
    found = rendered.document and rendered.document.records
    if found and len(found.rows) >= len(plain.rows):
        return rendered
    document = page.document
    if not rendered.error:
        # A script may split a whole table into pages, and then the markup had it all.
        document = replace(document, records=replace(plain, may_load_more=False))
    elif plain.may_load_more:
        document = replace(document, incomplete=f"The browser could not look for more. {rendered.error}")
    return replace(page, document=document)


def _scripts_could_add(page: Page) -> bool:
    """Whether this is a list on a page whose scripts have not been tried."""
    document = page.document
    if not (document and document.records and document.signals and document.signals.scripted):
        return False
    return page.method == "fast_extract" and not page.fallback_reason and document.records.kind in _LISTS


def _request_for(url: str, first: ReadRequest) -> ReadRequest:
    """The caller's headers, and a password in the first URL, go to that URL's origin only."""
    try:
        home, target = parse_url(first.url), parse_url(url)
    except CrawlError:
        return replace(first, url=url, headers=())
    if not is_same_origin(home, target):
        return replace(first, url=url, headers=())
    if home.user is not None:
        url = str(target.with_user(home.user).with_password(home.password))
    return replace(first, url=url)


def _shortfall(page: Page, found: Records, new: list[Record], number: int) -> str | None:
    """What is known to be missing from one page."""
    assert page.document
    if page.document.incomplete:
        return page.document.incomplete
    if number > 1 and not new and (found.note or page.document.next_page_url):
        return f"Stopped at page {number}, which added no records. {found.note or ''}".strip()
    is_unexplored = number == 1 and not page.document.next_page_url and _scripts_could_add(page)
    return _MAY_LOAD_MORE if is_unexplored and found.may_load_more else None


def _unmatched(options: RecordOptions) -> CrawlError | None:
    if not (options.selector or options.fields):
        return None
    what = f"the selector {options.selector[:100]!r}" if options.selector else "`fields`"
    return CrawlError(
        ErrorCode.SELECTOR_UNMATCHED,
        f"No record on the page matches {what}. Leave it out to see what is there.",
    )
